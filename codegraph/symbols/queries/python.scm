; README.md explains the captures.

(import_statement name: (dotted_name . (identifier) @root) @module) @import
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias)) @import
(import_from_statement module_name: (_) @module name: (dotted_name) @imported) @import
(import_from_statement
  module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @alias)) @import
(import_from_statement module_name: (_) @module (wildcard_import) @star) @import

((class_definition name: (_) @bind) @class (#set! scope))
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(function_definition name: (_) @bind) @function
(function_definition return_type: (_) @returns)
(return_statement (_) @returned)
((decorated_definition (decorator (_) @_d) definition: (function_definition name: (_) @bind) @getter)
  (#match? @_d "property$"))
(lambda) @function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope

(parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(typed_parameter . (identifier) @bind type: (_) @type)
(typed_default_parameter name: (_) @bind type: (_) @type)
(default_parameter name: (_) @bind)
(list_splat_pattern (identifier) @bind)
(dictionary_splat_pattern (identifier) @bind)
(pattern_list (identifier) @bind)
(tuple_pattern (identifier) @bind)
(list_pattern (identifier) @bind)
(assignment left: (identifier) @bind type: (_) @type)
(assignment left: (identifier) @bind right: (_) @value)
(assignment left: (attribute object: (identifier) @of attribute: (_) @attribute) type: (_) @type)
(assignment left: (attribute object: (identifier) @of attribute: (_) @attribute) right: (_) @value)
(named_expression name: (_) @bind value: (_) @value)
(for_statement left: (identifier) @bind right: (_) @each)
(for_in_clause left: (identifier) @bind right: (_) @each)
((with_item value: (as_pattern . (_) @value alias: (_ (identifier) @bind)))
  (#set! then "__enter__ ()"))
(except_clause (as_pattern . (_) @type alias: (_ (identifier) @bind)))
(as_pattern_target (identifier) @bind)
(global_statement (identifier) @global)
(keyword_argument name: (_) @skip)

((type [(identifier) (attribute)] @unknown) (#match? @unknown "^(\\w+\\.)?(Any|object)$"))
(type (string (string_content) @of) @quoted)
((generic_type (identifier) @_n (type_parameter . (_) @of)) @same
  (#any-of? @_n "Optional" "Final" "ClassVar" "Annotated" "type" "Type" "Awaitable"))
((subscript value: (_) @_n . subscript: (_) @of) @same
  (#match? @_n "^(\\w+\\.)?(Optional|Final|ClassVar|Annotated|type|Type)$"))
((generic_type (identifier) @_n (type_parameter (_) @of .)) @list
  (#match? @_n "^(?i:list|set|frozenset|deque|dict|defaultdict|sequence|mapping|collection|itera.*)$"))
((subscript value: (attribute attribute: (_) @_n) subscript: (_) @of .) @list
  (#any-of? @_n "List" "Set" "Dict" "Sequence" "Mapping" "Collection" "Iterable" "Iterator"))
((generic_type (identifier) @_n) @unknown (#any-of? @_n "Union" "tuple" "Tuple"))
(generic_type (identifier) @of) @same
(type (subscript value: (_) @of) @same)
(class_definition superclasses: (argument_list (subscript value: (_) @of) @same))
(type (_) @of) @same
(union_type . (_) @of (_) @other) @either
(type (binary_operator left: (_) @of right: (_) @other) @either)
(boolean_operator left: (_) @of right: (_) @other) @either
(conditional_expression . (_) @of (_) @other .) @either
(parenthesized_expression (_) @of) @same
(await (_) @of) @same
(subscript value: (_) @of) @item
(attribute object: (_) @of attribute: (_) @field) @member
(call function: (_) @of) @call
(decorator [(identifier) (attribute)] @of) @call
(none) @nothing
[(string) (dictionary) (list) (set)] @outside
(identifier) @name
