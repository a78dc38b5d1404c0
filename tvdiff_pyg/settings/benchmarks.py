"""The built-in data: where each set comes from, its credit, and the paper's figures."""

from dataclasses import dataclass, field

DEMO = "demo"
DEMO_ABOUT = "A generated shop, which needs no download"
DEMO_CREDIT = "No real people, products or purchases"
DEMO_COUNTS = (1_000, 480, 13_740)

_GITHUB = "https://raw.githubusercontent.com/"
_TVDIFF = _GITHUB + "umsimonchen/TV-Diff/367b085f6167add4c04e9f760445b7d7626dfc38/dataset/"
_LIGHTGCN = _GITHUB + "gusye1234/LightGCN-PyTorch/947ca2b3b1d2d3545b114145710cb06c4e57b3d2/data/"
_S3REC = _GITHUB + "RUCAIBox/CIKM2020-S3Rec/2a81540ae18615d88ef88227b0c066e5b74781e5/data/"
_S3REC_CREDIT = "Amazon reviews (McAuley et al.), as prepared for S3-Rec (Zhou et al.)"
_GOWALLA_CREDIT = "Cho, Myers and Leskovec (SNAP), as filtered for NGCF and LightGCN"


@dataclass(frozen=True)
class Benchmark:
    """A published train/test split, pinned by commit and checksum."""

    name: str
    about: str
    credit: str
    url: str
    train_checksum: str
    """``sha256:`` and the file's digest, or ``git:`` and its blob id."""
    test_checksum: str
    counts: tuple[int, int, int] | None
    """Users, items and training pairs, where they have been verified."""
    adjacency: bool = False
    """Whether a line is a user and all its items, instead of one pair."""
    paper: dict[str, float] = field(default_factory=dict)
    """TV-Diff's published figures, whose epoch was chosen on the test pairs."""
    sequences: bool = False
    """Whether it is one file of each user's items in order, whose last is the test. Then ``url``
    is the start of its files' names, and ``test_checksum`` is empty."""
    baskets: bool = False
    """Whether that file lists baskets, of which the last is the test, and repeats count."""
    attributes_checksum: str = ""
    """That of the file of the items' brands and categories, if there is one."""

    @property
    def sources(self) -> dict[str, str]:
        """The address of each file, by its name in the cache and on a mirror."""
        if self.baskets:
            return {"baskets.json": self.url}
        if self.sequences:
            attributes = f"{self.url}_item2attributes.json"
            return {"sequences.txt": f"{self.url}.txt", "attributes.json": attributes}
        return {name: self.url + name for name in ("train.txt", "test.txt")}


def _paper(*figures: float) -> dict[str, float]:
    return dict(zip(("recall@10", "ndcg@10", "recall@20", "ndcg@20"), figures, strict=True))


_CATALOGUE = (
    Benchmark(
        name="lastfm",
        about="Artists played on Last.fm",
        credit="HetRec 2011 (Cantador, Brusilovsky and Kuflik)",
        url=_TVDIFF + "lastfm/",
        train_checksum="sha256:04b882a56004dd2037f68ebf64a6776e1dce5421ce2d85f7393c35b671c5a21a",
        test_checksum="sha256:aed9979560a3fa635067481523c967c637596b821377877b7034084333025f3b",
        counts=(1_887, 15_313, 73_758),
        paper=_paper(0.2220, 0.2605, 0.3133, 0.2953),
    ),
    Benchmark(
        name="amazon-beauty",
        about="Beauty products reviewed on Amazon",
        credit="Amazon reviews (McAuley et al.)",
        url=_TVDIFF + "amazon-beauty/",
        train_checksum="sha256:c5f9c7f25ea60580bd194092142e94992e45bd7a19f235d768b939e5fad49fc3",
        test_checksum="sha256:c1a4cf3685eb2e602885218bfb09d6771e3a273daac4785b48e212b05f12cab8",
        counts=(22_361, 12_100, 158_802),
        paper=_paper(0.1046, 0.0719, 0.1475, 0.0852),
    ),
    Benchmark(
        name="douban-book",
        about="Books rated on Douban",
        credit="Douban-Book as prepared in SELFRec (Yu et al.)",
        url=_TVDIFF + "douban-book/",
        train_checksum="git:b18ed92fc889ca9a502d0bdc44241b49935d10cb",
        test_checksum="sha256:0594b8520d9bb30d9e8b1ef10d7a17b95dab2d7e007322d7a240895c0dd6d067",
        counts=None,
        paper=_paper(0.1474, 0.1863, 0.2037, 0.1908),
    ),
    Benchmark(
        name="yelp2018",
        about="Businesses reviewed on Yelp",
        credit="The 2018 Yelp challenge, as filtered for NGCF and LightGCN",
        url=_TVDIFF + "yelp2018/",
        train_checksum="sha256:84ad85ad786e5fd382d564374d481873af9a8d1e2d33b2585b50a4edb07d9a74",
        test_checksum="sha256:7bc446cbe88f78a82f53860328abd375464739bdb9a98eab9875769ecb6974a8",
        counts=(31_668, 38_048, 1_237_259),
        paper=_paper(0.0416, 0.0481, 0.0700, 0.0582),
    ),
    Benchmark(
        name="gowalla",
        about="Check-ins on Gowalla, in the TV-Diff paper's split",
        credit=_GOWALLA_CREDIT,
        url=_TVDIFF + "gowalla/",
        train_checksum="sha256:3a1d8c301c04109c82f757da8cffb458b8c7514601eaa1a7d566375acba7d0c2",
        test_checksum="sha256:dc357951d6034041b9dd54f0c72fff7816da7d24a1c82cec344b051163f78c2e",
        counts=(29_858, 40_981, 821_896),
        paper=_paper(0.1517, 0.1578, 0.2195, 0.1762),
    ),
    Benchmark(
        name="gowalla-lightgcn",
        about="The same check-ins, in the split that most papers use",
        credit=_GOWALLA_CREDIT,
        url=_LIGHTGCN + "gowalla/",
        train_checksum="sha256:7244696fdeb23911319cf7b689f2e15a3c4c92549c873a5677b44e3f13cc3e62",
        test_checksum="sha256:099a2a73924e4b754dc6efd730d764f492321b53c38eb93298850c83acf57be3",
        counts=(29_858, 40_981, 810_128),
        adjacency=True,
    ),
    Benchmark(
        name="beauty-next",
        about="The next beauty product that a user reviews on Amazon",
        credit=_S3REC_CREDIT,
        url=_S3REC + "Beauty",
        train_checksum="sha256:226cce9c3105299ca0db9615d7d3fb32b3175e90da43100ae352599f0f0107b8",
        test_checksum="",
        counts=(22_363, 12_101, 176_139),
        adjacency=True,
        sequences=True,
        attributes_checksum="sha256:129e40f67486f6877eff0f5318cfa8530ee8ac23d8b0d1de04e1bb7a2ba0b2d4",
    ),
    Benchmark(
        name="sports-next",
        about="The next sports or outdoor product that a user reviews on Amazon",
        credit=_S3REC_CREDIT,
        url=_S3REC + "Sports_and_Outdoors",
        train_checksum="sha256:2a095e0648872beb9982408958290f5d655db5be2911c3756b5446de9f0b8de2",
        test_checksum="",
        counts=(35_598, 18_357, 260_739),
        adjacency=True,
        sequences=True,
        attributes_checksum="sha256:7fb10733ac4f1811384a52144cdefa7fcc7536fa80a7232c5da9bd789155c34b",
    ),
    Benchmark(
        name="ta-feng",
        about="The next basket that a customer buys in a grocery shop",
        credit="The Ta-Feng data, as prepared by Li, Jullien, Ariannezhad and de Rijke",
        url=_GITHUB + "liming-7/A-Next-Basket-Recommendation-Reality-Check/"
        "ca1a58e84189998f971c0b781541d9101ec094f1/mergeddataset/tafeng_merged.json",
        train_checksum="sha256:a918a2afeb7f3541a28673fcbd22632c1554080d81ef18e2d6dc3c9cf8e6ae6f",
        test_checksum="",
        counts=(13_858, 11_997, 428_299),
        sequences=True,
        baskets=True,
    ),
)

BENCHMARKS: dict[str, Benchmark] = {benchmark.name: benchmark for benchmark in _CATALOGUE}
