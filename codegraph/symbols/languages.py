"""The languages that are parsed, and which nodes of each one's grammar matter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

Kind = Literal["class", "function", "method", "variable", "type", "module", "macro"]
#: A letter that looks like `!`. It takes that sign's place where a Rust macro is read as a call.
MACRO = "\u01c3"


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    grammar: str
    """The module and function that give the tree-sitter grammar."""
    suffixes: str
    definitions: Mapping[str, Kind]
    """The types of node that define a symbol."""
    imports: frozenset[str]
    containers: frozenset[str]
    """The types of node that are searched for definitions. A function's body is not among them."""
    wrappers: frozenset[str] = field(default_factory=frozenset[str])
    """Containers that are part of the definition inside them, as `export` or a decorator is."""
    optional_semicolons: bool = False
    family: str = ""
    """Languages of one family share a query file of this name, and may refer to each other."""
    imports_name: Literal["files", "paths", "packages"] = "files"
    """An import names a file, a path of modules as in Rust, or a package that files declare."""
    one_namespace: bool = False
    """A file sees what the other files of its package define, without an import."""
    selves: frozenset[str] = frozenset({"this"})
    supers: frozenset[str] = frozenset({"super"})
    implicit_self: bool = False
    """A method names the members of its class without `this`."""
    open_types: bool = False
    """A project can add methods to the types of its dependencies."""
    constructor: str = ""
    """The method that a call of a class runs, unless that has the class's own name."""
    keeps_items: frozenset[str] = frozenset()
    gives_item: frozenset[str] = frozenset()
    """The methods of a standard container that return such a container, and one of its items."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", self.family or self.name)


def _all(kind: Kind, types: str) -> dict[str, Kind]:
    return dict.fromkeys(types.split(), kind)


def _set(types: str) -> frozenset[str]:
    return frozenset(types.split())


_PYTHON = Language(
    "python",
    "tree_sitter_python.language",
    "py pyi pyw",
    _all("class", "class_definition")
    | _all("function", "function_definition")
    | _all("variable", "assignment")
    | _all("type", "type_alias_statement"),
    imports=_set("import_statement import_from_statement"),
    containers=_set(
        "block expression_statement if_statement elif_clause else_clause try_statement "
        "except_clause finally_clause with_statement"
    ),
    wrappers=_set("decorated_definition"),
    selves=_set("self cls Self"),
    constructor="__init__",
    keeps_items=_set("values copy"),
    gives_item=_set("get pop popleft setdefault"),
    optional_semicolons=True,
)
_JAVASCRIPT = Language(
    "javascript",
    "tree_sitter_javascript.language",
    "js jsx mjs cjs",
    _all("class", "class_declaration abstract_class_declaration interface_declaration")
    | _all("function", "function_declaration generator_function_declaration function_signature")
    | _all("function", "method_definition method_signature abstract_method_signature")
    | _all("variable", "variable_declarator field_definition public_field_definition")
    | _all("variable", "assignment_expression pair")
    | _all("type", "type_alias_declaration enum_declaration")
    | _all("module", "internal_module"),
    imports=_set("import_statement export_statement variable_declarator"),
    containers=_set(
        "class_body interface_body statement_block expression_statement if_statement else_clause "
        "lexical_declaration variable_declaration object module"
    ),
    wrappers=_set("export_statement ambient_declaration"),
    constructor="constructor",
    keeps_items=_set("values filter slice concat sort reverse"),
    gives_item=_set("get at find pop shift"),
    optional_semicolons=True,
)
_GO = Language(
    "go",
    "tree_sitter_go.language",
    "go",
    _all("function", "function_declaration method_declaration")
    | _all("variable", "const_spec var_spec")
    | _all("type", "type_spec type_alias"),
    imports=_set("import_spec"),
    containers=_set(
        "import_declaration import_spec_list type_declaration const_declaration var_declaration "
        "var_spec_list"
    ),
    one_namespace=True,
    selves=_set(""),
    supers=_set(""),
    optional_semicolons=True,
)
_RUST = Language(
    "rust",
    "tree_sitter_rust.language",
    "rs",
    _all("class", "trait_item impl_item")
    | _all("function", "function_item function_signature_item")
    | _all("variable", "const_item static_item")
    | _all("type", "struct_item enum_item union_item type_item")
    | _all("module", "mod_item")
    | _all("macro", "macro_definition"),
    imports=_set("use_declaration mod_item"),
    containers=_set("declaration_list foreign_mod_item expression_statement"),
    imports_name="paths",
    selves=_set("self Self"),
    supers=_set(""),
    open_types=True,
    keeps_items=_set(
        "iter iter_mut into_iter values values_mut rev cloned clone as_ref as_mut as_deref take "
        "get get_mut first last next pop pop_front ok ok_or ok_or_else map_err filter "
        "lock read write"
    ),
    gives_item=_set("unwrap expect unwrap_or unwrap_or_else unwrap_or_default borrow borrow_mut"),
)
_JAVA = Language(
    "java",
    "tree_sitter_java.language",
    "java",
    _all("class", "class_declaration interface_declaration enum_declaration record_declaration")
    | _all("class", "annotation_type_declaration")
    | _all("function", "method_declaration constructor_declaration")
    | _all("variable", "variable_declarator enum_constant"),
    imports=_set("import_declaration"),
    containers=_set("class_body interface_body enum_body enum_body_declarations"),
    wrappers=_set("field_declaration constant_declaration"),
    imports_name="packages",
    one_namespace=True,
    implicit_self=True,
    keeps_items=_set("values"),
    gives_item=_set("get orElse orElseThrow"),
)
_C = Language(
    "c",
    "tree_sitter_c.language",
    "c",
    _all("class", "class_specifier struct_specifier")
    | _all("function", "function_definition")
    | _all("variable", "declaration field_declaration")
    | _all("type", "type_definition enum_specifier union_specifier alias_declaration")
    | _all("macro", "preproc_def preproc_function_def"),
    imports=_set("preproc_include"),
    containers=_set(
        "preproc_if preproc_ifdef preproc_else preproc_elif linkage_specification "
        "declaration_list namespace_definition field_declaration_list"
    ),
    wrappers=_set("template_declaration"),
    one_namespace=True,
    supers=_set(""),
    implicit_self=True,
)
_CSHARP = Language(
    "csharp",
    "tree_sitter_c_sharp.language",
    "cs",
    _all("class", "class_declaration interface_declaration struct_declaration record_declaration")
    | _all("function", "method_declaration constructor_declaration local_function_statement")
    | _all("variable", "property_declaration variable_declarator")
    | _all("type", "enum_declaration delegate_declaration"),
    imports=_set("using_directive"),
    containers=_set(
        "namespace_declaration declaration_list global_statement preproc_if preproc_else "
        "preproc_elif file_scoped_namespace_declaration"
    ),
    wrappers=_set("field_declaration variable_declaration"),
    imports_name="packages",
    one_namespace=True,
    supers=_set("base"),
    implicit_self=True,
    open_types=True,
    keeps_items=_set("Where ToList ToArray"),
    gives_item=_set("First FirstOrDefault Single Last"),
)
_RUBY = Language(
    "ruby",
    "tree_sitter_ruby.language",
    "rb rake gemspec",
    _all("class", "class module")
    | _all("function", "method singleton_method")
    | _all("variable", "assignment"),
    imports=_set("call"),
    containers=_set("body_statement singleton_class if unless then else begin call argument_list"),
    one_namespace=True,
    selves=_set("self"),
    implicit_self=True,
    constructor="initialize",
    optional_semicolons=True,
)
_PHP = Language(
    "php",
    "tree_sitter_php.language_php",
    "php",
    _all("class", "class_declaration interface_declaration trait_declaration enum_declaration")
    | _all("function", "function_definition method_declaration")
    | _all("variable", "const_element"),
    imports=_set(
        "namespace_use_declaration require_expression require_once_expression "
        "include_expression include_once_expression"
    ),
    containers=_set(
        "namespace_definition compound_statement declaration_list enum_declaration_list "
        "if_statement expression_statement const_declaration"
    ),
    imports_name="packages",
    one_namespace=True,
    selves=_set("$this self static"),
    supers=_set("parent"),
    constructor="__construct",
)

LANGUAGES = (
    _PYTHON,
    _JAVASCRIPT,
    replace(
        _JAVASCRIPT,
        name="typescript",
        grammar="tree_sitter_typescript.language_typescript",
        suffixes="ts mts cts",
    ),
    replace(_JAVASCRIPT, name="tsx", grammar="tree_sitter_typescript.language_tsx", suffixes="tsx"),
    # Only their scripts are read.
    replace(
        _JAVASCRIPT,
        name="component",
        grammar="tree_sitter_typescript.language_typescript",
        suffixes="vue svelte",
    ),
    _GO,
    _RUST,
    _JAVA,
    _C,
    # A header may be C or C++, and the grammar of C++ reads both.
    replace(_C, name="cpp", grammar="tree_sitter_cpp.language", suffixes="h cc cpp cxx hh hpp hxx"),
    _CSHARP,
    _RUBY,
    _PHP,
)
_BY_SUFFIX = {suffix: each for each in LANGUAGES for suffix in each.suffixes.split()}


def language_for(path: str) -> Language | None:
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def family_of(path: str) -> str:
    language = language_for(path)
    return language.family if language else ""


def language_of(path: str) -> str | None:
    """The name of the language in which this file is parsed, if there is one."""
    language = language_for(path)
    return language.name if language else None
