"""The plain methods that recall is measured against. Each gives every query's top ten places."""

import numpy as np
import tantivy

from knowledge_kernel.recall.models.embedders import DEFAULT_MODEL, load_embedder


def bm25(texts, queries):
    """Tantivy's BM25 over stemmed words."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="en_stem")
    builder.add_unsigned_field("place", stored=True)
    schema = builder.build()
    index = tantivy.Index(schema)
    with index.writer(num_threads=1) as writer:
        for place, text in enumerate(texts):
            writer.add_document(tantivy.Document.from_dict({"text": text, "place": place}, schema))
    index.reload()
    searcher = index.searcher()
    analyser = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    analyser = analyser.filter(tantivy.Filter.lowercase()).filter(tantivy.Filter.stemmer("english"))
    analyser = analyser.build()

    def search(query):
        terms = [tantivy.Query.term_query(schema, "text", term) for term in analyser.analyze(query)]
        any_term = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        return [searcher.doc(hit)["place"][0] for _, hit in searcher.search(any_term, 10).hits]

    return [search(query) for query in queries]


def embeddings(texts, queries):
    """The exact nearest neighbours under the default model."""
    embedder = load_embedder("onnx", DEFAULT_MODEL)
    known, asked = (
        np.stack([embedding.vector for embedding in embedder.embed(each)])
        for each in (texts, queries)
    )
    return np.argsort(-asked @ known.T)[:, :10].tolist()
