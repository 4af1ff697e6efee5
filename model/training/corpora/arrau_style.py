"""Restates GUM's annotation by ARRAU's rules, as far as the gold trees tell how.

GUM links predicates and clauses, and leaves most of what does not refer unmarked. ARRAU marks
predicates, expletives, coordinations, quantifiers and idioms as non-referring, and no clause.
"""

from __future__ import annotations

from collections.abc import Iterator

from dialcoref.model.training.corpora.trees import ParsedDocument, Tree
from dialcoref.ua_format.document import Document, Entity, Span, crossing_spans

_NOUNS = ("NOUN", "PROPN", "PRON", "NUM")
_QUANTIFYING_DETERMINERS = {"no", "any", "every", "each", "all", "what", "which", "much", "enough"}
_QUANTIFIERS = {"all", "much", "most", "none", "any", "each", "both", "whatever", "whoever"} | {
    start + end for start in ("no", "any", "every") for end in ("thing", "one", "body")
}
_WITHIN_NOUN_PHRASE = ("det", "amod", "compound", "nummod")


def is_clause(tree: Tree, span: Span, head: int) -> bool:
    inside = [tree[c].relation for c in tree[head].children if span[0] <= c < span[1]]
    if "cop" in inside:
        return True
    is_gerund = "VerbForm=Ger" in tree[head].features
    return tree[head].tag in ("VERB", "AUX") and not is_gerund and "det" not in inside


def _is_predicate(tree: Tree, head: int) -> bool:
    prepositions = {tree[word].lemma for word in tree.dependants(head, "case")}
    if tree.dependants(head, "cop"):
        return prepositions <= {"like"}
    return tree[head].relation == "xcomp" or prepositions == {"as"}


def _is_quantified(tree: Tree, head: int) -> bool:
    determiners = {tree[word].lemma for word in tree.dependants(head, "det", "amod")}
    return tree[head].lemma in _QUANTIFIERS or bool(determiners & _QUANTIFYING_DETERMINERS)


def _unmarked(tree: Tree, heads: set[int]) -> Iterator[Span]:
    """Expletives, question words, and the nouns of idioms, which head no mention."""
    for word, node in enumerate(tree):
        is_question = node.tag == "PRON" and "PronType=Int" in node.features
        is_free_noun = node.tag == "NOUN" and node.relation in ("obj", "obl", "fixed", "root")
        if node.relation == "expl" or (word not in heads and (is_question or is_free_noun)):
            yield min([word, *tree.dependants(word, *_WITHIN_NOUN_PHRASE)]), word + 1


def in_arrau_style(document: ParsedDocument) -> Document:
    tree = document.tree
    owners = {span: entity for entity in document.entities for span in entity.spans}
    heads = {span: tree.head_of(span) for span in owners}
    heads = {span: head for span, head in heads.items() if not is_clause(tree, span, head)}
    narrowest = {head: span for span, head in sorted(heads.items(), key=lambda s: -s[0][1])}

    non_referring = set(_unmarked(tree, set(narrowest)))
    predicates = {head for head in narrowest if _is_predicate(tree, head)}
    members = {entity.id: entity.members for entity in document.entities}
    widened: dict[Span, Span] = {}
    for span, head in heads.items():
        conjuncts = [narrowest[c] for c in tree.dependants(head, "conj") if c in narrowest]
        if span != narrowest[head]:
            if conjuncts:
                parts = (owners[part].id for part in [narrowest[head], *conjuncts])
                members[owners[span].id] = tuple(dict.fromkeys(parts))
                non_referring.add(span)
            continue
        if conjuncts and tree[head].tag in _NOUNS and conjuncts[-1][1] > span[1]:
            non_referring.add((span[0], conjuncts[-1][1]))
        is_apposition = tree[head].relation == "appos" and tree[head].tag != "PRON"
        anchor = narrowest.get(tree[head].head) if is_apposition else None
        if anchor and 0 <= span[0] - anchor[1] <= 1:
            widened[anchor] = anchor[0], span[1]
            non_referring.add(span)
        elif head in predicates or (len(owners[span].spans) == 1 and _is_quantified(tree, head)):
            non_referring.add(span)

    kept = {
        entity.id: [
            widened.get(s, s) for s in entity.spans if s in heads and s not in non_referring
        ]
        for entity in document.entities
    }
    referring = {span for spans in kept.values() for span in spans}
    barred = crossing_spans(referring | non_referring)
    kept = {name: [span for span in spans if span not in barred] for name, spans in kept.items()}
    entities = []
    for name, spans in kept.items():
        parts_left = tuple(part for part in members[name] if part != name and kept[part])
        if spans:
            entities.append(Entity(name, tuple(spans), parts_left if len(parts_left) > 1 else ()))
    entities += [
        Entity(f"none-{start}-{end}", ((start, end),), referring=False)
        for start, end in sorted(non_referring - referring - barred)
    ]
    return Document(document.id, document.words, document.sentences, tuple(entities))
