"""Everyday words of column names that spelling alone does not relate."""

SYMBOLS = {"%": "percent", "#": "number", "/": "per", "&": "and", "$": "dollar", "€": "euro"}

FILLERS = frozenset(
    {"a", "an", "and", "by", "for", "from", "has", "in", "is", "of", "per", "the", "to", "with"}
)

# Words that often stand for each other. A word may be in several groups.
_ALIKE = """
    id identifier key code number no nr num pk
    date day dt datetime timestamp time ts at on when
    quantity qty count cnt number num no n units
    amount amt total sum value
    price cost rate fee charge fare
    name title label nm
    description desc text details comment note remark
    type kind category class group segment
    status state stage
    percent percentage pct share ratio
    average avg mean
    customer client buyer account
    supplier vendor seller provider
    employee staff worker
    user member
    product item article sku
    company organization organisation org firm business
    revenue sales turnover
    salary wage pay
    phone telephone tel mobile cell
    mail email
    zip zipcode postal postcode
    city town
    state province region
    country nation
    address street
    sex gender
    last family
    first given
    birth born birthday
    start begin from origin source
    end stop finish to until destination target
    created inserted added
    updated modified changed edited update
    active enabled
    url link website
    image picture photo
    weight mass
    duration length elapsed
    dollar usd
"""

# Each line lists alternatives, any two of which make two names mean different things.
_OPPOSED = """
    start,begin,from,origin,source,open end,stop,finish,to,destination,target,close
    min,minimum,low,lower max,maximum,high,upper avg,average,mean median
    first,given last,family middle
    lat,latitude lon,lng,long,longitude
    created,inserted updated,modified deleted
    billing,bill shipping,ship
    home away work
    old,previous,prev new,next
    net gross
    male,men female,women
    import export
    debit credit
    input output
    left right
    width height depth length
    year quarter month week hour minute
    x y z
"""

ALIKE = frozenset(
    (one, other)
    for group in map(str.split, _ALIKE.splitlines())
    for one in group
    for other in group
)

SIDES = {
    word: (line, side)
    for line, sides in enumerate(_OPPOSED.splitlines())
    for side, words in enumerate(sides.split())
    for word in words.split(",")
}
"""For each opposed word: which contrast it belongs to, and which side of it."""

EVERYDAY = frozenset(word for word, _ in ALIKE) | frozenset(SIDES)
