"""The closed word classes of English that the analysis of ads and queries depends on."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _parse_synonyms(text: str) -> dict[str, str]:
    """Map each word of each comma-separated group to the group's first word."""
    return {word: group.split()[0] for group in text.split(",") for word in group.split()}


TARGET_PREPOSITIONS = _parse_words("for fits compatible")
"""What follows one of these is what a product is used with, and not the product."""
PREPOSITIONS = TARGET_PREPOSITIONS | _parse_words("with in on by from to at that which through into about featuring")
"""Each ends the noun phrase that names the product."""
CONNECTORS = _parse_words("an and the of or")
FUNCTION_WORDS = _parse_words(
    "a am any are as be been being but could did do does had has have he her his how i if im is it its ive me "
    "might must my our shall she should so some such than their them then there these they this those us very was we "
    "were what when where who whose why will would you your"
)
"""Not terms, unless written as a name (`IT support`, `vitamin A`)."""
SENTENCE_OPENERS = _parse_words("how i i'm i've im my our we what where which why")
INTENT_WORDS = _parse_words(
    "affordable anyone best buy cheap cheapest deal find get good looking near need please purchase recommend "
    "something want"
)
"""In a query, these say how the user shops, and not for what."""
NEGATIONS = _parse_words("no non not without sans")
NEGATION_MODIFIERS = _parse_words("added any artificial extra more")
"""Skipped between a negation and its noun: `no added sugar`."""
FREE_COLLOCATIONS = _parse_words(
    "shipping delivery return trial quote sample gift download estimate consultation standing range weight "
    "today now online forever version app plan account course"
)
"""`free` before one of these does not negate the word that precedes it."""
AVOIDED_SUBSTANCES = _parse_words(
    "alcohol aluminum aluminium bpa caffeine chlorine cruelty dairy dye egg fat fluoride fragrance gluten grain "
    "lactose latex lead meat nickel nut oil paraben peanut plastic salt scent smoke soy sugar sulfate sulphate wheat"
)
"""`free` negates one of these even with no hyphen and no noun after it. In `learn Spanish free` it means unpaid."""
RESISTANCE_SUFFIXES = _parse_words("resistant proof")
PACKAGING_WORDS = _parse_words("set pack piece pair count kit bundle size sale online new only")
"""Not the head of a noun phrase that has another noun."""
ACCESSORY_NOUNS = _parse_words(
    "accessory adapter adaptor attachment bag battery blade bracket cable cap cartridge case charger cleaner clip cord "
    "cover decal dock filter gasket guard handle hanger holder hook knob leg lid liner lock manual mat mount "
    "nozzle organiser organizer pad part pouch protector rack refill remote replacement skin sleeve slipcover "
    "stand sticker strap string topper tray"
)
"""After the name of a product, each of these names something for it, and not a kind of it."""
COLORS = _parse_words(
    "black white gray red blue green yellow orange purple pink brown beige navy teal turquoise gold silver ivory "
    "burgundy maroon violet khaki olive tan"
)
OPPOSITE_GENDERS = {"men": "women", "women": "men", "boy": "girl", "girl": "boy"}
UNITS = _parse_synonyms(
    "inch in inches \" '', ft foot feet ', yd yard, mm millimeter millimetre, cm centimeter centimetre, m meter metre, "
    "km kilometer kilometre, mg milligram, g gram, kg kilo kilogram, oz ounce, lb lbs pound, ml milliliter millilitre, "
    "l liter litre ltr, gal gallon, qt quart, v volt, w watt, kw kilowatt, amp ampere, ah, mah, hz hertz, "
    "hp horsepower, btu, psi, mb megabyte, gb gigabyte, tb terabyte, piece pc pcs, pack pk, gauge ga"
)
"""The canonical form of each unit of measurement. A word is a unit only after a number."""
CANONICAL_FORMS = _parse_synonyms(
    "men mens male gents gentlemen, women womens woman female ladies lady, child children childrens, foot feet, "
    "tooth teeth, mouse mice, goose geese, person people, knife knives, wife wives, life lives, leaf leaves, "
    "loaf loaves, scarf scarves, hoof hooves, calf calves, half halves, wolf wolves, elf elves, cactus cacti, "
    "lens lenses, bus buses, gas gases, canvas canvases, news, gray grey, color colour colours, "
    "2 two, 3 three, 4 four, 5 five, 6 six, 7 seven, 8 eight, 9 nine, 10 ten, 12 twelve"
)
"""Irregular plurals, spelling variants and number words."""
