"""The small word lists that the baseline runs on."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words("a an the this that these those some any each every another no both several")
POSSESSIVES = _words("my your his her its our their")
CLAUSE_OPENERS = _words(
    "and but or so because if when while although though since unless until then that which who "
    "where after before"
)
AUXILIARIES = _words(
    "am is are was were be been being have has had do does did can ca could will wo would shall "
    "should may might must 'm 're 've 'll 'd m re ve ll"
)
VERBS = AUXILIARIES | _words(
    "ate became began bit blew bought broke brought built came caught chose cost cut drank drew "
    "drove fell felt flew forgot found gave got grew heard held hid hit kept knew left lent let "
    "lost made meant met paid put ran rang read rode said sang sat saw sent shook shut slept sold "
    "spent spoke stole stood swam taught thought threw told took understood went woke won wore "
    "wrote ask bring buy come find get give go keep know look make need say see seem send take "
    "tell think want asks brings buys comes finds gets gives goes keeps knows likes looks "
    "loves makes needs says sees seems sends takes tells thinks wants works"
)
OTHER_CLOSED = _words(
    "about above across against along among around as at behind below between by down during for "
    "from in inside into like near of off on onto out over through to toward under up with without "
    "not n't nt 's s very too also just now here there today yesterday tomorrow again already "
    "still yet never always maybe please yes yeah no ok okay oh well hi hello hey thanks thank "
    "sorry sure great good what why how uh um mm hmm than"
)
MASCULINE = _words(
    "man men boy father dad son brother uncle nephew husband king prince lord sir mr. mr gentleman "
    "grandfather grandpa waiter adam alex ben bill bob carl daniel david frank george henry jack "
    "james john luis mark max michael omar paul peter robert sam tom william"
)
FEMININE = _words(
    "woman women girl mother mom mum daughter sister aunt niece wife queen princess lady madam "
    "mrs. mrs ms. ms grandmother grandma waitress ada alice amy anna clara emma eva grace helen "
    "jane julia kate laura lena lucy maria mary mia mira nina nora rosa ruth sara sarah sue"
)
PEOPLE = _words(
    "person people child children kid baby friend neighbour neighbor doctor nurse teacher student "
    "manager boss colleague customer client driver guard knight tenant landlord plumber dentist "
    "user designer engineer parent cousin owner"
)
IRREGULAR_PLURALS = _words("people children men women feet teeth mice police")
