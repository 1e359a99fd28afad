; README.md explains the captures.

(import_declaration [(identifier) (scoped_identifier)] @module @last . ";") @import
(import_declaration [(identifier) (scoped_identifier)] @module (asterisk) @star) @import

(package_declaration [(identifier) (scoped_identifier)] @package)
[
  (class_declaration name: (_) @bind) (interface_declaration name: (_) @bind)
  (enum_declaration name: (_) @bind) (record_declaration name: (_) @bind)
  (annotation_type_declaration name: (_) @bind)
] @class
(object_creation_expression (class_body) @record)
[(superclass (_) @base) (super_interfaces (type_list (_) @base)) (extends_interfaces (type_list (_) @base))]
[(method_declaration name: (_) @bind) (constructor_declaration name: (_) @bind)] @function
(method_declaration type: (_) @returns)
(lambda_expression) @function
[(block) (for_statement) (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @scope

((local_variable_declaration type: (_) @_t declarator: (_ name: (_) @bind value: (_) @value)) (#eq? @_t "var"))
((_ type: (_) @type declarator: (variable_declarator name: (_) @bind)) (#not-eq? @type "var"))
((enhanced_for_statement type: (_) @type name: (_) @bind) (#not-eq? @type "var"))
(enhanced_for_statement name: (_) @bind value: (_) @each)
[(formal_parameter type: (_) @type name: (_) @bind) (resource type: (_) @type name: (_) @bind)]
(catch_formal_parameter (catch_type . (_) @type .) name: (_) @bind)
(instanceof_expression right: (_) @type name: (_) @bind)
[(variable_declarator name: (_) @bind) (catch_formal_parameter name: (_) @bind) (enum_constant name: (_) @bind)]
[(lambda_expression parameters: (identifier) @bind) (inferred_parameters (identifier) @bind)]
(type_parameter . (type_identifier) @local (type_bound . (_) @type)?)
(element_value_pair key: (_) @skip)

((generic_type (type_identifier) @_n (type_arguments (_) @of .)) @list
  (#match? @_n "^(\\w*(List|Set|Map)|Collection|Iterable|Optional)$"))
(array_type element: (_) @of) @list
[(generic_type . (_) @of) (cast_expression type: (_) @of) (parenthesized_expression (_) @of)] @same
(array_access array: (_) @of) @item
(method_invocation object: (_) @of name: (_) @field) @member.call
[(method_invocation name: (_) @of) (object_creation_expression type: (_) @of)] @call
[(field_access object: (_) @of field: (_) @field) (scoped_type_identifier . (_) @of (_) @field .)] @member
(method_reference . (_) @of (identifier) @field .) @member
(null_literal) @nothing
(string_literal) @outside
[(identifier) (type_identifier) (this) (super)] @name
