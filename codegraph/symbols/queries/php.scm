; README.md explains the captures.

(namespace_use_declaration) @import
(namespace_use_clause . [(name) (qualified_name)] @module @last !alias)
(namespace_use_clause . [(name) (qualified_name)] @module alias: (_) @alias)
(namespace_use_declaration (namespace_name) @prefix body: (_) @within)
[
  (require_expression (_) @module) (require_once_expression (_) @module)
  (include_expression (_) @module) (include_once_expression (_) @module)
] @import

(namespace_definition name: (_) @package)
[
  (class_declaration name: (_) @bind) (interface_declaration name: (_) @bind)
  (trait_declaration name: (_) @bind) (enum_declaration name: (_) @bind)
] @class
(anonymous_class) @class
[(base_clause (_) @base) (class_interface_clause (_) @base) (use_declaration [(name) (qualified_name)] @base)]
[(function_definition name: (_) @bind) (method_declaration name: (_) @bind)] @function
[(anonymous_function) (arrow_function)] @function
(_ return_type: (_) @returns)
(return_statement (_) @returned)

(simple_parameter type: (_)? @type name: (_) @bind)
(property_promotion_parameter type: (_) @type name: (variable_name (name) @attribute) )
(property_promotion_parameter type: (_)? @type name: (_) @bind)
(property_declaration type: (_) @type (property_element name: (variable_name (name) @attribute)))
(const_element . (name) @bind (_) @value)
(assignment_expression left: (variable_name) @bind right: (_) @value)
(assignment_expression left: (member_access_expression object: (_) @of name: (name) @attribute) right: (_) @value)
(foreach_statement . (_) @each . (variable_name) @bind)
[(variable_name (name) @skip) (namespace_name (name) @skip) (argument name: (_) @skip)]

(qualified_name) @qualified
[(named_type (_) @of) (optional_type (_) @of) (parenthesized_expression (_) @of)] @same
[
  (member_call_expression object: (_) @of name: (name) @field)
  (nullsafe_member_call_expression object: (_) @of name: (name) @field)
  (scoped_call_expression scope: (_) @of name: (name) @field)
] @member.call
[
  (member_access_expression object: (_) @of name: (name) @field)
  (nullsafe_member_access_expression object: (_) @of name: (name) @field)
  (class_constant_access_expression . (_) @of (name) @field .)
] @member
[(function_call_expression function: (_) @of) (object_creation_expression [(name) (qualified_name)] @of)] @call
(null) @nothing
[(name) (variable_name) (relative_scope)] @name
