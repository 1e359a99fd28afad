; README.md explains the captures.

(import_spec !name path: (_) @module @last) @import
(import_spec name: [(package_identifier) (blank_identifier)] @alias path: (_) @module) @import
(import_spec name: (dot) @star path: (_) @module) @import

(type_spec name: (_) @bind) @class
(type_spec type: [(slice_type) (map_type)] @base)
(type_alias name: (_) @bind type: (_) @type)
(field_declaration !name type: (_) @base)
(field_declaration !name type: [(type_identifier) @attribute (qualified_type name: (_) @attribute)] @type)
(field_declaration name: (_) @bind type: (_) @type)
(interface_type (type_elem (_) @base))
(method_elem name: (_) @bind) @declared
(function_declaration name: (_) @bind) @function
(method_declaration name: (_) @bind) @function
[(func_literal) (function_type)] @function
(_ result: (parameter_list . (parameter_declaration type: (_) @returns)))
(_ result: [(type_identifier) (pointer_type) (qualified_type) (generic_type) (slice_type) (map_type)] @returns)
[(block) (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement)] @scope
[(expression_case) (type_case) (default_case) (communication_case)] @scope
(field_declaration type: (struct_type) @record)
[(slice_type element: (struct_type) @record) (map_type value: (struct_type) @record)]
[(array_type element: (struct_type) @record) (composite_literal type: (struct_type) @record)]

(parameter_declaration name: (_) @bind type: (_) @type)
(variadic_parameter_declaration name: (_) @bind)
(type_parameter_declaration name: (_) @local type: (type_constraint (_) @type))
(var_spec name: (identifier) @bind type: (_) @type)
(var_spec . name: (identifier) @bind value: (expression_list . (_) @value))
(var_spec name: (identifier) @bind)
(const_spec name: (identifier) @bind type: (_)? @type)
(short_var_declaration left: (expression_list . (identifier) @bind) right: (expression_list . (_) @value))
(short_var_declaration left: (expression_list (identifier) @bind))
(range_clause left: (expression_list . (_) . (identifier) @bind) right: (_) @each)
(range_clause left: (expression_list (identifier) @bind))
(receive_statement left: (expression_list (identifier) @bind))
(type_switch_statement alias: (expression_list (identifier) @bind))
(keyed_element key: (literal_element (identifier) @skip))

((call_expression function: (identifier) @_f arguments: (argument_list . (_) @of)) @same
  (#any-of? @_f "new" "make" "append"))
(selector_expression operand: (_) @of field: (_) @field) @member
(qualified_type package: (_) @of name: (_) @field) @member
(call_expression function: (_) @of) @call
(type_conversion_expression type: (_) @of) @call
(index_expression operand: (_) @of) @item
[(slice_type element: (_) @of) (array_type element: (_) @of) (map_type value: (_) @of)] @list
[(pointer_type (_) @of) (generic_type type: (_) @of) (parenthesized_expression (_) @of)] @same
[(composite_literal type: (_) @of) (type_assertion_expression type: (_) @of)] @same
[(unary_expression operator: ["&" "*"] operand: (_) @of) (slice_expression operand: (_) @of)] @same
(nil) @nothing
[(identifier) (type_identifier)] @name
(qualified_type package: (_) @name)
