"""Google's and Microsoft's campaign files. `docs/advertisers.md` states the rules.

Each row is parsed into facts about an account, campaign, ad group or shared list. After the last file, the facts are
joined into ads.
"""

from indexer.readers.campaigns.column_check import MAPPABLE_COLUMNS
from indexer.readers.campaigns.header import find_campaign_header
from indexer.readers.campaigns.reader import CampaignReader

__all__ = ["MAPPABLE_COLUMNS", "CampaignReader", "find_campaign_header"]
