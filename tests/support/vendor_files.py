"""Writes small product feeds and campaign files."""

_CAMPAIGN_HEADER = (
    "Campaign,Ad Group,Campaign Status,Max CPC,Headline 1,Headline 2,Headline 3,Description 1,Description 2,"
    "Final URL,Ad type"
)


def write_feed(path, host, titles):
    """Write a Merchant feed that has a product on `host` for each id and title of `titles`, and return `path`."""
    rows = (
        f"{key}\t{title}\thttps://{host}/{key}\thttps://{host}/{key}.jpg\tin stock\n" for key, title in titles.items()
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("id\ttitle\tlink\timage_link\tavailability\n" + "".join(rows))
    return path


def write_campaign(path, headlines, *, name="C", status="Enabled", host="x.example"):
    """Write a Google Ads campaign with an ad for each ad group and headline of `headlines`, and return `path`.

    With `status` None, the campaign has no row of its own.
    """
    rows = [_CAMPAIGN_HEADER, *([f"{name},,{status},,,,,,,,"] if status else [])]
    for group, headline in headlines.items():
        rows.append(f"{name},{group},,2.00,,,,,,,")
        rows.append(
            f"{name},{group},,,{headline},Hoses,Reels,On sale,Free delivery,https://{host},Responsive search ad"
        )
    path.write_text("\n".join(rows) + "\n")
    return path
