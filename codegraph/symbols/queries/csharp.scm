; README.md explains the captures.

(using_directive !name [(identifier) (qualified_name)] @module @star) @import
(using_directive name: (_) @alias [(identifier) (qualified_name)] @module) @import

[(namespace_declaration name: (_) @package) (file_scoped_namespace_declaration name: (_) @package)]
[
  (class_declaration name: (_) @bind) (interface_declaration name: (_) @bind)
  (struct_declaration name: (_) @bind) (record_declaration name: (_) @bind)
  (enum_declaration name: (_) @bind)
] @class
(base_list (_) @base)
[
  (method_declaration name: (_) @bind) (constructor_declaration name: (_) @bind)
  (local_function_statement name: (_) @bind) (delegate_declaration name: (_) @bind)
] @function
[(method_declaration returns: (_) @returns) (local_function_statement type: (_) @returns)]
(lambda_expression) @function
[(block) (for_statement) (foreach_statement) (catch_clause) (using_statement)] @scope

(variable_declaration type: (implicit_type) (variable_declarator name: (_) @bind (_) @value))
((variable_declaration type: (_) @type (variable_declarator name: (_) @bind)) (#not-eq? @type "var"))
((foreach_statement type: (_) @type left: (identifier) @bind) (#not-eq? @type "var"))
(foreach_statement left: (identifier) @bind right: (_) @each)
[
  (property_declaration type: (_) @type name: (_) @bind) (parameter type: (_)? @type name: (_) @bind)
  (declaration_pattern type: (_) @type name: (_) @bind) (catch_declaration type: (_) @type name: (_) @bind)
  (declaration_expression type: (_) @type name: (_) @bind)
]
[(implicit_parameter) @bind (enum_member_declaration name: (_) @bind) (type_parameter name: (_) @local)]
(argument name: (_) @skip)
(initializer_expression (assignment_expression left: (identifier) @loose))

((generic_name (identifier) @_n (type_argument_list (_) @of)) @same (#any-of? @_n "Task" "ValueTask"))
((generic_name (identifier) @_n (type_argument_list (_) @of .)) @list
  (#match? @_n "^\\w*(List|Set|Dictionary|Collection|Enumerable)$"))
(array_type type: (_) @of) @list
[(generic_name . (_) @of) (nullable_type type: (_) @of) (cast_expression type: (_) @of)] @same
[(await_expression (_) @of) (parenthesized_expression (_) @of) (as_expression right: (_) @of)] @same
(element_access_expression expression: (_) @of) @item
(member_access_expression expression: _ @of name: [(identifier) @field (generic_name . (_) @field)]) @member
(qualified_name qualifier: (_) @of name: [(identifier) @field (generic_name . (_) @field)]) @member
(member_binding_expression name: [(identifier) @field (generic_name . (_) @field)]) @member
[(invocation_expression function: (_) @of) (object_creation_expression type: (_) @of)] @call
(null_literal) @nothing
[(identifier) "this" "base"] @name
