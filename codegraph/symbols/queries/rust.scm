; README.md explains the captures.

((mod_item name: (_) @module @last !body) @import (#set! start "self::") (#set! file))
(use_declaration) @import
(use_declaration argument: [(identifier) (scoped_identifier)] @module @last)
(use_list [(identifier) (scoped_identifier) (self)] @module @last)
(use_as_clause path: (_) @module alias: (_) @alias)
(use_wildcard (_) @module) @star
(scoped_use_list path: (_) @prefix list: (_) @within)

(extern_crate_declaration name: (_) @export alias: (_) @alias)
(mod_item name: (_) @bind body: (_)) @namespace
[(struct_item name: (_) @bind) (enum_item name: (_) @bind) (union_item name: (_) @bind)] @class
(trait_item name: (_) @bind) @class
(trait_item bounds: (trait_bounds (_) @base))
(impl_item type: (_) @owner) @class
(impl_item trait: (_) @base)
((impl_item trait: (_) @_t body: (declaration_list (type_item name: (_) @_n type: (_) @forwards)))
  (#match? @_t "Deref$") (#eq? @_n "Target"))
(function_item name: (_) @bind) @function
(function_signature_item name: (_) @bind) @declared
(macro_definition name: (_) @bind) @function
(closure_expression) @function
[(function_item return_type: (_) @returns) (function_signature_item return_type: (_) @returns)]
[(block) (match_arm) (if_expression) (while_expression) (for_expression)] @scope

(field_declaration name: (_) @bind type: (_) @type)
((ordered_field_declaration_list . (visibility_modifier) . type: (_) @type @attribute) (#set! name "0"))
((ordered_field_declaration_list . type: (_) @type @attribute)
  (#set! name "0"))
(enum_variant name: (_) @bind) @class
[(const_item name: (_) @bind type: (_) @type) (static_item name: (_) @bind type: (_) @type)]
(type_item name: (_) @bind type: (_) @type)
(associated_type name: (_) @bind)
(type_parameter name: (_) @local bounds: (trait_bounds . (_) @type)?)
(where_predicate left: (type_identifier) @local bounds: (trait_bounds . (_) @type))
(parameter pattern: (identifier) @bind type: (_) @type)
(closure_parameters (identifier) @bind)
(let_declaration pattern: (identifier) @bind type: (_) @type)
(let_declaration pattern: (identifier) @bind value: (_)? @value)
((_ pattern: (tuple_struct_pattern type: (_) @_t [(identifier) @bind (_ (identifier) @bind)]) value: (_) @each)
  (#any-of? @_t "Some" "Ok"))
((match_expression value: (_) @each body: (match_block (match_arm pattern: (match_pattern
  (tuple_struct_pattern type: (_) @_t [(identifier) @bind (ref_pattern (identifier) @bind)])))))
  (#any-of? @_t "Some" "Ok"))
((tuple_struct_pattern type: (scoped_identifier) @value . [(identifier) @bind (ref_pattern (identifier) @bind)])
  (#match? @bind "^[a-z_]") (#set! then "0"))
(struct_pattern type: (_) @value (field_pattern name: (shorthand_field_identifier) @bind @field))
(for_expression pattern: (identifier) @bind value: (_) @each)
([
  (match_pattern . (identifier) @bind) (tuple_pattern (identifier) @bind)
  (tuple_struct_pattern (identifier) @bind) (slice_pattern (identifier) @bind)
  (ref_pattern (identifier) @bind) (mut_pattern (identifier) @bind)
  (reference_pattern (identifier) @bind) (captured_pattern . (identifier) @bind)
  (field_pattern pattern: (identifier) @bind) (field_pattern name: (shorthand_field_identifier) @bind)
] (#match? @bind "^[a-z_]"))
[(lifetime (identifier) @skip) (label (identifier) @skip) (attribute (identifier) @skip)]
(token_tree (identifier) @loose)
(token_tree (identifier) @of . (token_tree "(") @call)

(impl_item type: (generic_type type: (_) @of) @same)
(scoped_identifier path: [(self) (super) (crate)] @here)
(scoped_type_identifier path: [(self) (super) (crate)] @here)
((generic_type type: (_) @_n type_arguments: (type_arguments (_) @of .)) @same
  (#match? @_n "(^|:)(Box|Arc|Rc|Pin|Cow|Ref|RefMut|MutexGuard|RwLock(Read|Write)Guard|ManuallyDrop)$"))
((generic_type type: (_) @_n type_arguments: (type_arguments . (_) @of)) @list
  (#match? @_n "(^|:)(Option|Result|Vec|VecDeque|HashSet|BTreeSet|Mutex|RwLock|RefCell)$"))
((generic_type type: (_) @_n type_arguments: (type_arguments (_) @of .)) @list
  (#match? @_n "(^|:)(HashMap|BTreeMap)$"))
((call_expression function: (scoped_identifier) @_f arguments: (arguments . (_) @of)) @same
  (#match? @_f "^(Box|Arc|Rc|Pin)::(new|pin|clone|new_unchecked)$"))
((call_expression function: (identifier) @_f arguments: (arguments . (_) @of)) @list
  (#any-of? @_f "Some" "Ok"))
(array_type element: (_) @of) @list
[(generic_type type: (_) @of) (reference_type type: (_) @of) (pointer_type type: (_) @of)] @same
[(dynamic_type trait: (_) @of) (abstract_type trait: (_) @of) (bounded_type . (_) @of)] @same
[(bracketed_type (_) @of) (qualified_type type: (_) @of) (generic_function function: (_) @of)] @same
[(generic_type_with_turbofish type: (_) @of) (struct_expression name: (_) @of)] @same
[(reference_expression value: (_) @of) (unary_expression "*" (_) @of) (await_expression (_) @of)] @same
[(parenthesized_expression (_) @of) (type_cast_expression type: (_) @of)] @same
[(unsafe_block (_) @of) (block (_) @of .)] @same
[(try_expression (_) @of) (index_expression . (_) @of)] @item
(field_expression value: (_) @of field: (_) @field) @member
[(scoped_identifier path: (_) @of name: (_) @field) (scoped_type_identifier path: (_) @of name: (_) @field)] @member
(scoped_identifier !path name: (_) @of) @same
[(call_expression function: (_) @of) (macro_invocation macro: (_) @of)] @call
[(identifier) (type_identifier) (self)] @name
