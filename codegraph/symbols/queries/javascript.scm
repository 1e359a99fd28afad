; JavaScript, TypeScript and their JSX. README.md explains the captures.

(import_statement source: (_) @module) @import
((import_statement (import_clause (identifier) @alias) source: (_) @module) @import
  (#set! imported "default"))
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @module) @import
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @alias)))
  source: (_) @module) @import
(export_statement source: (_) @module) @import
(export_statement "*" @star source: (_) @module) @import
(export_statement (namespace_export (identifier) @alias) source: (_) @module) @import
(export_statement
  (export_clause (export_specifier name: (_) @imported alias: (_)? @alias))
  source: (_) @module) @import
((variable_declarator
  name: [
    (identifier) @alias
    (object_pattern (shorthand_property_identifier_pattern) @imported)
    (object_pattern (pair_pattern key: (_) @imported value: (identifier) @alias))
  ]
  value: (call_expression function: (identifier) @_f arguments: (arguments . (string) @module))
  ) @import (#eq? @_f "require"))

(import_statement (import_require_clause (identifier) @alias source: (_) @module)) @import

(export_statement (export_clause (export_specifier name: (_) @export alias: (_) @alias)) !source)
(export_statement value: (_) @export)
(export_statement "default" declaration: (_ name: (_) @export))
((assignment_expression left: (member_expression) @_m right: (_) @export) (#eq? @_m "module.exports"))
((assignment_expression left: (member_expression) @_m
  right: (object (pair key: (property_identifier) @alias value: (identifier) @export)))
  (#eq? @_m "module.exports"))
((assignment_expression left: (member_expression object: (_) @_m property: (_) @alias)
  right: (identifier) @export) (#any-of? @_m "exports" "module.exports"))

(class_declaration name: (_) @bind) @class
(variable_declarator name: (identifier) @bind value: (class) @class)
(class name: (_)? @skip) @class
(variable_declarator name: (identifier) @bind value: (object) @record)
(variable_declarator value: (object (shorthand_property_identifier) @shorthand))
(variable_declarator value: (object (pair key: (property_identifier) @bind value: (_) @value)))
(object (method_definition)) @record
(function_declaration name: (_) @bind) @function
(generator_function_declaration name: (_) @bind) @function
(method_definition "get" name: (_) @bind) @getter
(method_definition name: (_) @bind) @method
(variable_declarator name: (identifier) @bind value: [(arrow_function) (function_expression)] @function)
(function_expression name: (_) @local)
[(arrow_function) (function_expression) (generator_function)] @function
(return_statement (_) @returned)
(arrow_function body: [(call_expression) (new_expression) (identifier)] @returned)
[(statement_block) (for_statement) (for_in_statement) (catch_clause)] @scope
(formal_parameters (_) @bind)
(arrow_function parameter: (_) @bind)
(catch_clause parameter: (identifier) @bind)
(variable_declarator name: (identifier) @bind value: (_)? @value)
((variable_declarator
  name: (object_pattern [
    (shorthand_property_identifier_pattern) @bind @field
    (pair_pattern key: (property_identifier) @field value: (identifier) @bind)
  ])
  value: (_) @value) (#set! alias))
(for_in_statement left: (identifier) @bind right: (_) @each)
(shorthand_property_identifier_pattern) @bind
(pair_pattern value: (identifier) @bind)
(array_pattern (identifier) @bind)
(rest_pattern (identifier) @bind)
(assignment_pattern left: (identifier) @bind)
(assignment_expression left: (member_expression object: (this) @of property: (_) @attribute) right: (_) @value)

(class_heritage (_) @base)
(field_definition property: (_) @bind value: [(arrow_function) (function_expression)] @function)
(field_definition property: (_) @bind value: (_)? @value)

(abstract_class_declaration name: (_) @bind) @class
(interface_declaration name: (_) @bind) @class
(enum_declaration name: (_) @bind) @class
(object_type) @record
(internal_module name: (identifier) @bind) @namespace
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
(type_alias_declaration name: (_) @bind value: (intersection_type)) @class
(type_alias_declaration value: (intersection_type (_) @base))
(type_alias_declaration name: (_) @bind value: (_) @type)
(type_alias_declaration (type_parameters) value: (_)) @scope
(function_signature name: (_) @bind) @function
(method_signature name: (_) @bind) @declared
(abstract_method_signature name: (_) @bind) @declared
[(function_type) (call_signature) (construct_signature) (constructor_type) (index_signature)] @function
(_ return_type: (type_annotation (_) @returns))
(public_field_definition name: (_) @bind value: [(arrow_function) (function_expression)] @function)
(public_field_definition name: (_) @bind type: (_) @type)
(public_field_definition name: (_) @bind value: (_)? @value)
(property_signature name: (_) @bind type: (_) @type)
(variable_declarator name: (identifier) @bind type: (_) @type)
(required_parameter pattern: (identifier) @bind type: (_)? @type)
(optional_parameter pattern: (identifier) @bind type: (_)? @type)
(required_parameter
  pattern: (object_pattern (shorthand_property_identifier_pattern) @bind @field) type: (_) @type)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @attribute type: (_) @type)
(type_parameter name: (_) @local constraint: (constraint (_) @type)?)
((generic_type name: (_) @_n type_arguments: (type_arguments . (_) @of)) @same
  (#any-of? @_n "Promise" "Readonly" "Partial" "Required" "NonNullable" "Awaited" "Omit" "Pick" "InstanceType"))
((generic_type name: (_) @_n type_arguments: (type_arguments (_) @of .)) @list
  (#any-of? @_n "Array" "ReadonlyArray" "Set" "Iterable" "Map" "Record"))
((generic_type name: (_) @_n type_arguments: (type_arguments (_) @of)) @result (#eq? @_n "ReturnType"))
(generic_type name: (_) @of) @same
(array_type (_) @of) @list
(union_type . (_) @of . (_) @other) @either
(as_expression (_) @of .) @same
[(type_annotation (_) @of) (parenthesized_type (_) @of) (readonly_type (_) @of) (type_query (_) @of)] @same
[(non_null_expression (_) @of) (satisfies_expression . (_) @of)] @same
(nested_type_identifier module: (_) @of name: (_) @field) @member
(literal_type [(null) (undefined)]) @nothing
((predefined_type) @outside (#any-of? @outside "string" "number" "boolean"))
[(type_identifier) (this_type)] @name

((call_expression function: (_) @_f arguments: (arguments . (string) @of)) @load
  (#any-of? @_f "require" "import"))
(member_expression object: (_) @of property: (_) @field) @member
(call_expression function: (_) @of) @call
(new_expression constructor: (_) @of) @call
(subscript_expression object: (_) @of) @item
[(parenthesized_expression (_) @of) (await_expression (_) @of)] @same
(binary_expression left: (_) @of operator: ["??" "||"] right: (_) @other) @either
(ternary_expression consequence: (_) @of alternative: (_) @other) @either
[(null) (undefined)] @nothing
[(string) (template_string) (regex) (array)] @outside
(export_specifier (identifier) @skip)
[(identifier) (shorthand_property_identifier) (this) (super)] @name

((jsx_opening_element name: (identifier) @skip) (#match? @skip "^[a-z]"))
((jsx_self_closing_element name: (identifier) @skip) (#match? @skip "^[a-z]"))
(jsx_closing_element name: (_) @skip)
[(jsx_opening_element name: (_) @of) (jsx_self_closing_element name: (_) @of)] @call
