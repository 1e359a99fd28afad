; C and C++. README.md explains the captures.

(preproc_include path: (_) @module @star) @import

[(struct_specifier name: (_) @bind body: (_)) (union_specifier name: (_) @bind body: (_))] @class
(enum_specifier name: (_) @bind body: (_))
[(struct_specifier !name) (union_specifier !name)] @record
(function_definition declarator: (_) @bind) @function
(function_definition type: (_) @returns)
[(preproc_function_def name: (_) @bind) @function (preproc_def name: (_) @bind) (enumerator name: (_) @bind)]
[(compound_statement) (for_statement)] @scope
(declaration (function_declarator parameters: (_) @scope))
(declaration (pointer_declarator (function_declarator parameters: (_) @scope)))
[
  (declaration type: (_) @type declarator: (_) @bind)
  (field_declaration type: (_) @type declarator: (_) @bind)
  (parameter_declaration type: (_) @type declarator: (_) @bind)
  (type_definition type: (_) @type declarator: (_) @bind)
]
(preproc_params (identifier) @bind)
[(struct_specifier name: (_) @of !body) (parenthesized_expression (_) @of) (pointer_expression argument: (_) @of)] @same
[(cast_expression type: (_) @of) (type_descriptor type: (_) @of) (subscript_expression argument: (_) @of)] @same
(field_expression argument: (_) @of field: (field_identifier) @field) @member
(call_expression function: (_) @of) @call
(primitive_type) @outside
[(identifier) (type_identifier)] @name

(class_specifier name: (_) @bind body: (_)) @class
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(lambda_expression) @function
[(for_range_loop) (catch_clause)] @scope
(field_declaration [(function_declarator parameters: (_) @scope) (_ (function_declarator parameters: (_) @scope))])
(declaration type: (placeholder_type_specifier) declarator: (init_declarator declarator: (_) @bind value: (_) @value))
(optional_parameter_declaration type: (_) @type declarator: (_) @bind)
(for_range_loop type: (_) @type declarator: (_) @bind)
(alias_declaration name: (_) @bind type: (_) @type)
((qualified_identifier name: (template_type name: (_) @_n arguments: (_ . (_) @of))) @same
  (#any-of? @_n "unique_ptr" "shared_ptr"))
(qualified_identifier) @qualified
[(template_type name: (_) @of) (template_function name: (_) @of)] @same
(field_expression argument: (_) @of field: (template_method name: (_) @field)) @member
(new_expression type: (_) @of) @call
(this) @name
