import pytest

from knowledge_kernel.codegraph.imports import Resolver

PATHS = """src/shop/__init__.py src/shop/cart.py src/shop/json.py src/shop/tax/__init__.py
src/shop/tax/rates.py tests/test_cart.py web/src/app.ts web/src/lib/index.ts web/src/react.tsx
web/src/lib/money.ts cmd/main.go store/db/open.go store/db/open_test.go core/src/lib.rs
core/src/sync/mod.rs core/src/sync/mutex.rs core/src/time.rs core/tests/sync.rs
java/com/shop/Cart.java java/com/shop/Tax.java c/main.c c/util.h include/shop/util.h
lib/shop/cart.rb lib/shop/tax.rb app/Models/User.php app/Http/Kernel.php"""


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("tests/test_cart.py", "shop.cart.total", "src/shop/cart.py"),
        ("tests/test_cart.py", "shop.VERSION", "src/shop/__init__.py"),
        ("src/shop/cart.py", ".tax.rates.RATE", "src/shop/tax/rates.py"),
        ("src/shop/tax/rates.py", "..cart", "src/shop/cart.py"),
        ("src/shop/cart.py", "json", None),
        ("web/src/app.ts", "./lib", "web/src/lib/index.ts"),
        ("web/src/app.ts", "./lib/money.js", "web/src/lib/money.ts"),
        ("web/src/app.ts", "@/lib/money", "web/src/lib/money.ts"),
        ("web/src/app.ts", "react", None),
        ("cmd/main.go", "example.com/shop/store/db", "store/db/open.go"),
        ("cmd/main.go", "net/http", None),
        ("core/src/time.rs", "crate::sync::mutex::Mutex", "core/src/sync/mutex.rs"),
        ("core/src/sync/mod.rs", "self::mutex", "core/src/sync/mutex.rs"),
        ("core/src/sync/mutex.rs", "super::Guard", "core/src/sync/mod.rs"),
        ("core/tests/sync.rs", "core::time::sleep", "core/src/time.rs"),
        ("core/tests/sync.rs", "std::time::Duration", None),
        ("java/com/shop/Cart.java", "com.shop.Tax.RATE", "java/com/shop/Tax.java"),
        ("java/com/shop/Cart.java", "org.other.Tax", None),
        ("c/main.c", "util.h", "c/util.h"),
        ("c/main.c", "shop/util.h", "include/shop/util.h"),
        ("lib/shop/cart.rb", "shop/tax", "lib/shop/tax.rb"),
        ("lib/shop/cart.rb", "./tax", "lib/shop/tax.rb"),
        ("app/Http/Kernel.php", "App\\Models\\User", "app/Models/User.php"),
    ],
)
def test_an_import_leads_to_its_file_and_a_dependency_to_none(path, name, expected):
    resolver = Resolver([*PATHS.split(), "core/Cargo.toml"], lambda _: b"package.name = 'core'")
    assert resolver.imported_by(path, [name]) == ([expected] if expected else [])
