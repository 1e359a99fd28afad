"""No character of a query is syntax, and every script finds its literal matches."""

import pytest

from knowledge_kernel.recall.models.loading import RecallSettings

# Each query, the text that it must find first, and a near miss.
CASES = [
    ("C++", "The firmware is in C++ now.", "The loader is in C now."),
    ("C#", "The kiosk is in C# now.", "Plan c was dropped."),
    ("foo::bar()", "Call foo::bar() before exit.", "foo and bar are placeholders: bar foo."),
    ('"exact: phrase', 'It printed "exact: phrase" twice.', "A phrase that is not exact."),
    ("cats OR", "Choose cats OR dogs.", "Cats sleep."),
    ("to be or not to be", "To be or not to be, he asked.", "It is not to be."),
    ("src/app/main.py", "Start at src/app/main.py today.", "See src/main/app.py for it."),
    ("main.py", "Look in lib/main.py first.", "The py script is the main one."),
    (r"C:\Users\kim\new", r"Logs are in C:\Users\kim\new here.", "New users like Kim."),
    (
        "7f3c9a1e-52b4-4d08-9c6f-0e1a2b3c4d5e",
        "Account 7f3c9a1e-52b4-4d08-9c6f-0e1a2b3c4d5e is the one for testing.",
        "Account 7f3c9a1e-52b4-4d08-9c6f-0e1a2b3c4d5f.",
    ),
    ("--force", "Never push with --force there.", "The force of habit."),
    ("user name", "It calls getUserName twice.", "The name is long."),
    ("creme brulee", "Crème brûlée is on the menu.", "Cream is on the menu."),
    ("Stras\u0073e cafe\u0301", "Das Café in der Straße.", "Das Haus am Platz."),
    ("РАСПИСАНИЕ", "Новое расписание готово.", "Новое меню готово."),
    ("数据库", "我们的数据库每天备份。", "我们的数据每天更新。"),
    ("猫", "うちの猫は黒いです。", "うちの犬は白いです。"),
    ("タワー", "東京タワーに行きました。", "京都駅に行きました。"),
    ("데이터베이스", "데이터베이스를 백업합니다.", "서버를 재시작합니다."),
    ("ฐานข้อมูล", "เราสำรองฐานข้อมูลทุกวัน", "เราไปทะเลทุกปี"),
    ("🚀", "Launch day 🚀 at last.", "Launch day 🎉 again."),
    ("=>", "An arrow => is a lambda.", "An arrow is sharp."),
    ("') DETACH DELETE n //", "It failed on ') DETACH DELETE n // as input.", "Delete it."),
]


@pytest.mark.parametrize("embedder", ["onnx", "none"])
def test_each_query_finds_its_literal_match_first(kk, host, embedder):
    RecallSettings.update(host.project, embedder=embedder)
    for _, *texts in CASES:
        for text in texts:
            kk.remember(text)
    for _ in ("while the texts wait in memory", "once Tantivy has them"):
        found = {query: [hit.text for hit in kk.recall(query).results[:1]] for query, *_ in CASES}
        assert found == {query: [text] for query, text, _ in CASES}
        host.store.settle(lambda *_: None)


def test_odd_queries_get_an_answer(kk):
    kk.remember("The needle is here.", speaker="Ada")
    for query in ("?", "\0", "\ud800", "(((", "*", "\u200b", "\u0301", "31 February 2024", "Ada"):
        assert kk.recall(query, explain=True).explanation
    assert kk.recall("x" * 500_000 + " needle").results
    assert kk.recall("a-" * 200_000 + " needle", explain=True).explanation
