"""The commands `match` and `explain`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.input_options import InputOptions, with_text_input_options
from esplugin.cli.match_options import with_match_options
from esplugin.cli.options import JsonOption, PageOption, PagesFileOption, QueriesFileOption, TextOption
from esplugin.cli.output import print_json, print_table, print_text
from esplugin.serving.options import MatchArguments
from indexer.domain.errors import InputError

if TYPE_CHECKING:
    from esplugin.serving.decision import Decision
    from esplugin.serving.explanation import Explanation

QueryOption = Annotated[str | None, Option(metavar="TEXT", help="A search query.")]

commands = Typer()

_MIN_PRINTED_CONTRIBUTION = 0.25


@commands.command("match")
@with_connection_options
@with_text_input_options
@with_match_options
def match_ads(
    *,
    page: PageOption = None,
    query: QueryOption = None,
    text: TextOption = None,
    pages: PagesFileOption = None,
    queries: QueriesFileOption = None,
    match_arguments: MatchArguments,
    input_options: InputOptions,
    as_json: JsonOption = False,
) -> None:
    """Find the best ads for a page, a query or a text."""
    source_count = sum(source is not None for source in (page, query, text, pages, queries))
    if source_count != 1:
        raise InputError(f"Pass exactly one of --page, --query, --text, --pages and --queries, got {source_count}.")
    is_batch = bool(pages or queries)
    with open_plugin() as plugin:
        if is_batch:
            decisions = plugin.match_all(pages=pages, queries=queries, **input_options, **match_arguments)
        else:
            decisions = iter([plugin.match(page=page, query=query, text=text, **match_arguments)])
        if as_json:
            print_json(decisions)
            return
        for decision in decisions:
            if is_batch:
                print_text(f"\n{decision.id or ''}")
            print_decision(decision)


@commands.command("explain")
@with_connection_options
@with_match_options
def explain_ad(
    *,
    ad: Annotated[str, Argument(metavar="AD_ID")],
    page: PageOption = None,
    query: QueryOption = None,
    text: TextOption = None,
    match_arguments: MatchArguments,
    as_json: JsonOption = False,
) -> None:
    """Explain why an ad is or is not served for a request."""
    with open_plugin() as plugin:
        explanation = plugin.explain(ad, page=page, query=query, text=text, **match_arguments)
    if as_json:
        print_json([explanation])
    else:
        _print_explanation(explanation)


def print_decision(decision: Decision) -> None:
    """Print any spelling correction, and then a table of the ads or the no-fill reason."""
    from esplugin.serving.decision import NO_FILL_MESSAGES

    if decision.corrected:
        print_text(f'Showing ads for "{decision.corrected}", not "{decision.typed}".')
    if decision.reason:
        print(f"No ads: {NO_FILL_MESSAGES[decision.reason]}.")
    else:
        rows = [
            [ad.id, ad.title, *(f"{value:.2f}" for value in (ad.relevance, ad.bid, ad.second_price))]
            for ad in decision.ads
        ]
        print_table(["ad", "title", "relevance", "bid", "pays"], rows)


def _print_explanation(explanation: Explanation) -> None:
    from esplugin.serving.explanation import CHECK_MESSAGES

    other_failures = [
        CHECK_MESSAGES[name].format(negative=explanation.negative) for name in explanation.failed_checks[1:]
    ]
    details = {
        "Also": "; ".join(other_failures),
        "Keyword": explanation.keyword,
        "Relevance": _format_relevance(explanation),
        "Log-odds": ", ".join(
            f"{name.replace('_', ' ')} {score.contribution:+.1f}"
            for name, score in explanation.features.items()
            if abs(score.contribution) >= _MIN_PRINTED_CONTRIBUTION
        ),
    }
    if explanation.score and not explanation.failed_checks:
        details["Score"] = f"{explanation.score:.3f} = relevance x a bid of {explanation.bid:g}"
    details["Behind"] = ", ".join(explanation.outranked_by)
    if explanation.winning_bid:
        details["To win"] = f"bid {explanation.winning_bid:g}"
    elif not explanation.place:
        details["To win"] = "no bid would do"
    lines = [f"  {label:<11}{text}" for label, text in details.items() if text]
    print_text("\n".join([explanation.summary, "", *lines]))


def _format_relevance(explanation: Explanation) -> str:
    components = [f"word overlap {explanation.overlap:.2f}"]
    if explanation.similarity is not None:
        components.append(f"similarity of meaning {explanation.similarity:.2f}")
    if explanation.confidence != 1:
        components.append(f"a confidence of {explanation.confidence:.2f} that any ad suits the request")
    if explanation.agreement:
        components.append(f"agreement of categories {explanation.agreement:.2f}")
    if explanation.lift != 1:
        components.append(f"a lift of {explanation.lift:.2f} for this user")
    return f"{explanation.relevance:.3f}, from {' and '.join(components)}; the floor is {explanation.floor:g}"
