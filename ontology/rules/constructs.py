"""The constructs that style guides name in words, each with how it looks when it is written.

"No inline imports" shares no word with the line that breaks it. This table joins the two. Its
patterns are rough, as a match only reminds a model of a rule.
"""

from typing import NamedTuple


class Construct(NamedTuple):
    #: The files that can hold it, by their ending.
    files: tuple[str, ...]
    #: Its name in a clause that forbids it.
    fault: str
    #: The name of what is asked for in its place, in any other clause.
    remedy: str
    written: str


_PYTHON, _GO, _PROSE = (".py", ".pyi"), (".go",), (".md", ".mdx", ".rst", ".txt")
_TYPED = (".ts", ".tsx", ".mts", ".cts")
_SCRIPT = (*_TYPED, ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte")
_CODE = (*_PYTHON, *_GO, *_SCRIPT, ".rs", ".java", ".kt", ".rb", ".php", ".cs", ".c", ".cpp", ".sh")
_ANY = ("",)
_ANY_TYPE = r"^ (use |using )?(the )?any($| (type|in|for|as)s?\b)"
_COMMENT = r"(?:^|\s)(?:#|//|/?\*) .*"

# fmt: off
CONSTRUCTS = (
    # Imports
    Construct(_PYTHON, r"(inline|local|lazy|nested) import|imports? (in|inside|within) .*function",
              r"imports?\b.* (at the )?top\b|top level imports",
              r"^[ \t]+(?:import \w|from [\w.]+ import )"),
    Construct(_SCRIPT, r"(inline|dynamic) import", r"(top level|static) imports",
              r"\bawait import\(|[:<] ?import\("),
    Construct(_CODE, r"(wildcard|star|glob) import", r"explicit imports",
              r"import (?:[\w.]+\.)?\*(?! as)|^use .*::\*;"),
    Construct(_CODE, r"relative import", r"absolute import|path alias",
              r"^\s*from \.+\w* import |from ['\"]\.\./"),
    Construct(_SCRIPT, r"default export", r"named exports", r"^export default\b"),
    Construct(_SCRIPT, r"commonjs", r"\besm\b|es modules", r"\brequire\(['\"]|module\.exports"),
    Construct(_SCRIPT, "", r"node: (prefix|protocol)",
              r"from ['\"](?:fs|path|os|url|util|crypto|events|stream|assert|child_process|https?)"
              r"(?:/\w+)?['\"]"),
    # Errors
    Construct(_CODE, r"(bare|broad|blanket|generic) (except|catch)", r"specific exception",
              r"except(?: (?:Base)?Exception\b.*)?:|catch \((?:Exception|Throwable)\b"),
    Construct(_CODE, r"(swallow|silenc|ignor|suppress)\w* .*(error|exception)|empty catch", "",
              r"except\b.*:\s+pass\b|catch\b[^{\n]*\{\s*\}"),
    Construct(_GO, r"(ignor|discard)\w* .*error|unchecked",
              r"(handle|check) .*errors|errors .*handled",
              r"^\s*(?:\w+, )?_ :?= [\w.]+\("),
    Construct(_GO, r"(bare|unwrapped) error", r"wrap\w* .*errors?|errors? .*wrapped",
              r"^\s*return (?:.*, )?err$"),
    # Types
    Construct(_TYPED, _ANY_TYPE, "", r"(?::|\bas|<) ?any\b"),
    Construct(_PYTHON, _ANY_TYPE, "", r"(?::|->|,|\[) ?Any\b"),
    Construct(_TYPED, r"non null assertion", "", r"[\w)\]]!(?:[.;,)\[]|$)"),
    Construct(_TYPED, r"type (assertion|cast)|as cast", "",
              r"[\w)\]] as (?!const)(?:[A-Z]|unknown)"),
    Construct(_PYTHON, r"untyped", r"type (hints|annotations)( (on|for) |$)",
              r"^\s*(?:async )?def \w+\([^:\n]*\):"),
    # Functions and statements
    Construct(_SCRIPT, r"arrow function", r"function (declaration|keyword)",
              r"^(?:export )?const \w+ = (?:async )?\(.*=>"),
    Construct(_PYTHON, r"mutable default", "", r"def \w+\(.*= ?(?:\[\]|\{\})"),
    Construct(_PYTHON, "", r"keyword only", r"def [a-z]\w*\((?:[^*,\n]+,){2}[^*\n]*=[^*\n]*\).*:$"),
    Construct(_PYTHON, "", r"^ (list )?comprehension",
              r"^\s*for .*:\n(?:\s*if .*:\n)?\s*\w+\.append\("),
    Construct(_PYTHON, "", r"^ (dict\w* )?comprehension",
              r"^\s*for .*:\n(?:\s*if .*:\n)?\s*\w+\[.*\] = "),
    Construct(_CODE, r"nested (if|condition)|deep\w* nest",
              r"flatten nested|early return|guard clause",
              r"^([ \t]*)if .*[:{]\n\1[ \t]+if "),
    Construct(_CODE, r"nested ternar", "", r" \? [^:\n]+ : [^?\n]+ \? "),
    Construct(_PYTHON, r"private (attribute|method|member|api|field)", "",
              r"(?<!\bself)(?<!\bcls)(?<=[\w)])\._[a-z]"),
    Construct(_CODE, "", r"compile .*(regex|regular expression)",
              r"^[ \t]+.*\b(?:re\.compile|regexp\.MustCompile|Regex::new)\("),
    Construct(_CODE, r"\bsleep", "", r"(?i)\bsleep\(|waitForTimeout\("),
    Construct(_CODE, r"\bprint(s|ing)?\b|debug (output|log)", "",
              r"(?<![\w.])print\(|console\.log\(|\b(?:println|dbg)!|fmt\.Print"),
    Construct(_CODE, r"\bfloat(s|ing point)?\b", r"(whole|integer) cents",
              r"\b(?:float(?:32|64)?|f64|parseFloat)\b|(?i:price|amount|total|cost)\w*.*\d\.\d"),
    Construct(_PYTHON, r"naive (date)?time", r"\butc\b|time ?zone aware",
              r"\b(?:now|utcnow|today)\(\)"),
    Construct(_SCRIPT, r"inline style", "", r"\bstyle=[{\"]"),
    # Safety
    Construct(_CODE, r"shell (command|string)", "",
              r"\b(?:exec|execSync|system|popen)\((?:`.*\$\{|f['\"]|.*['\"] ?\+)|shell=True"),
    Construct(_CODE, r"\bsql\b", r"parameteri[sz]ed|prepared statement|bound parameter",
              r"(?:f['\"]|`|Sprintf\(\")\s*(?:SELECT|INSERT|UPDATE|DELETE)\b.*[{%]"
              r"|['\"](?:SELECT|INSERT|UPDATE|DELETE)\b.*['\"] ?[+%]"),
    Construct(_CODE, r"raw sql", r"\borm\b",
              r"['\"`]\s*(?:SELECT .* FROM|INSERT INTO|DELETE FROM) "),
    Construct(_ANY, r"(hard ?cod|commit)\w* .*(secret|credential|key|token|password)", "",
              r"(?i)(?:secret|token|password|api_?key)\w*['\"]? ?[:=] ?['\"][\w-]{8,}"),
    Construct(_CODE, r"hard ?cod\w* .*(url|host|endpoint)", "", r"['\"`]https?://"),
    # Tests
    Construct(_CODE, r"\bmock(s|ing)?\b", "",
              r"\b(?:vi|jest)\.mock\(|\b(?:Magic|Async)?Mock\(|\bmock\.patch|@patch\b|import mock"),
    Construct(_CODE, r"(skip|disabl|focus)\w* .*tests?", "",
              r"\b(?:it|test|describe)\.(?:skip|only)\b|mark\.(?:skip|xfail)\b|\bt\.Skip|#\[ignore"),
    # Comments
    Construct(_CODE, r"commented out", "",
              r"^\s*(?:#|//)\s+(?:[\w.]+ :?= \S|(?:if|for|def|return) .*[:{;]$|[\w.]+\(.*\);?$)"),
    Construct(_CODE, r"\btodos?\b", "", rf"{_COMMENT}\b(?:TODO|FIXME)\b"),
    Construct(_CODE, r"line numbers?", "", rf"(?:{_COMMENT}|\"\"\".*)\b(?:lines? |L)\d+"),
    Construct(_CODE, r"historical|used to do", "",
              rf"{_COMMENT}\b(?i:(?:this|it|we) used to|previously|formerly|the old|originally)\b"),
    Construct(_CODE, "", r"(disable|suppress|ignore|nolint|noqa)\w* .*(reason|justif|explan)",
              r"lint-disable(?!.* -- )|//nolint(?!.*// )|# noqa(?:: ?\w+)?$"
              r"|@ts-(?:ignore|expect-error)$"),
    # Prose
    Construct(_ANY, r"em ?dash", "", "—"),
    Construct(_ANY, r"emoji", "", "[\U0001f300-\U0001faff✅❌✨]"),
    Construct(_PROSE, r"block ?quote", "", r"^> "),
    Construct(_PROSE, r"bold text", "", r"^\*\*[^*\n]+\*\*:?$"),
)
# fmt: on
