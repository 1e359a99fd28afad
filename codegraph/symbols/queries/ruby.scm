; README.md explains the captures.

((call method: (_) @_m arguments: (argument_list . (string) @module)) @import (#eq? @_m "require"))
((call method: (_) @_m arguments: (argument_list . (string) @module)) @import
  (#eq? @_m "require_relative") (#set! start "./"))

[(class name: (_) @bind) (module name: (_) @bind)] @class
(superclass (_) @base)
((call !receiver method: (_) @_m arguments: (argument_list [(constant) (scope_resolution)] @base))
  (#any-of? @_m "include" "extend" "prepend"))
[(method name: (_) @bind) (singleton_method name: (_) @bind)] @function
[(block) (do_block) (lambda)] @scope
[(method_parameters (identifier) @bind) (block_parameters (identifier) @bind) (lambda_parameters (identifier) @bind)]
[(optional_parameter name: (_) @bind) (keyword_parameter name: (_) @bind) (block_parameter name: (_) @bind)]
[(splat_parameter name: (_) @bind) (hash_splat_parameter name: (_) @bind)]
[(left_assignment_list (identifier) @bind) (exception_variable (identifier) @bind)]
(assignment left: [(identifier) (constant)] @bind right: (_) @value)
(assignment left: (instance_variable) @attribute right: (_) @value)

((call receiver: (_) @of method: (_) @skip) @call (#eq? @skip "new"))
(call receiver: (_) @of method: (_) @field) @member.call
(call method: (identifier) @of) @call
(scope_resolution scope: (_) @of name: (_) @field) @member
(parenthesized_statements (_) @of .) @same
(nil) @nothing
[(string) (array) (hash)] @outside
[(identifier) (constant) (self) (instance_variable)] @name
