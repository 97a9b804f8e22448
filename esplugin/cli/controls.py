"""The commands that override ads' statuses and bids, and edit the blocklist. They take effect immediately."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from esplugin.cli.connection import open_plugin, with_connection_options
from esplugin.cli.output import print_text
from indexer.domain.errors import InputError

if TYPE_CHECKING:
    from esplugin.plugin import Plugin
    from indexer.domain.records import Ad

AdIdArgument = Annotated[str, Argument(metavar="AD_ID")]
AdvertiserOption = Annotated[
    str | None, Option(metavar="NAME", help="Interpret AD_ID as an id in this advertiser's file.")
]

commands = Typer()


@commands.command("pause")
@with_connection_options
def pause_ad(ad_id: AdIdArgument, advertiser: AdvertiserOption = None) -> None:
    """Stop serving an ad."""
    with open_plugin() as plugin:
        plugin.pause(ad_id, advertiser=advertiser)
        message = f"Paused {ad_id}, until it is resumed or reset, or its file's status changes."
        _print_confirmation(message, plugin, ad_id, advertiser)


@commands.command("resume")
@with_connection_options
def resume_ad(ad_id: AdIdArgument, advertiser: AdvertiserOption = None) -> None:
    """Resume serving a paused ad."""
    with open_plugin() as plugin:
        plugin.resume(ad_id, advertiser=advertiser)
        _print_confirmation(f"Resumed {ad_id}.", plugin, ad_id, advertiser)


@commands.command("bid")
@with_connection_options
def set_bid(
    ad_id: AdIdArgument,
    amount: Annotated[float, Argument(metavar="AMOUNT")],
    keyword: Annotated[
        str | None, Option(metavar="TEXT", help="Change only this keyword's bid. Include its brackets or quotes.")
    ] = None,
    advertiser: AdvertiserOption = None,
) -> None:
    """Change the bid of an ad, or of one of its keywords."""
    with open_plugin() as plugin:
        plugin.bid(ad_id, amount, keyword=keyword, advertiser=advertiser)
        message = f"{ad_id} now bids {amount:g}{f' on {keyword}' if keyword else ''}."
        _print_confirmation(message, plugin, ad_id, advertiser)


@commands.command("reset")
@with_connection_options
def reset_overrides(
    ad_id: Annotated[str | None, Argument(metavar="[AD_ID]")] = None,
    all_ads: Annotated[bool, Option("--all", help="Reset every ad.")] = False,
    advertiser: AdvertiserOption = None,
) -> None:
    """Undo pause, resume and bid: restore the file's status and bids."""
    if all_ads == (ad_id is not None) or (all_ads and advertiser is not None):
        raise InputError("reset takes either AD_ID, with or without --advertiser, or --all.")
    with open_plugin() as plugin:
        if ad_id is None:
            print(f"Ads reset to their files' status and bids: {plugin.reset_all():,}.")
        else:
            plugin.reset(ad_id, advertiser=advertiser)
            _print_confirmation(f"Reset {ad_id} to its file's status and bids.", plugin, ad_id, advertiser)


@commands.command("block")
@with_connection_options
def block_advertisers(
    advertisers: Annotated[list[str] | None, Argument(metavar="[ADVERTISER]...")] = None,
    force: Annotated[bool, Option("--force", help="Accept an advertiser that has no ads yet.")] = False,
) -> None:
    """Add advertisers to the blocklist, and print it."""
    with open_plugin() as plugin:
        _print_blocklist(plugin.block(*advertisers or (), force=force))


@commands.command("unblock")
@with_connection_options
def unblock_advertisers(advertisers: Annotated[list[str], Argument(metavar="ADVERTISER...")]) -> None:
    """Remove advertisers from the blocklist, and print it."""
    with open_plugin() as plugin:
        _print_blocklist(plugin.unblock(*advertisers))


def print_shared_id(ads: Sequence[Ad], ad_id: str) -> None:
    """If several advertisers' files use `ad_id`, print whose ad a command changed, and the ids of the others."""
    if len(ads) < 2:
        return
    for ad in ads:
        advertiser = ad.advertiser or "no advertiser"
        if ad.id == ad_id:
            print_text(f"That is the ad of {advertiser}.")
        else:
            print_text(f"The ad {ad_id} of {advertiser} is unchanged: its id here is {ad.id}.")


def _print_confirmation(message: str, plugin: Plugin, ad_id: str, advertiser: str | None) -> None:
    print_text(message)
    if advertiser is None:
        print_shared_id(plugin.find_ads(ad_id), ad_id)


def _print_blocklist(advertisers: list[str]) -> None:
    print_text("\n".join(f"Blocked: {name}" for name in advertisers) or "No advertiser is blocked.")
