"""Random conditions and templates, from grammars that cover what the docs promise.

A rule's alternatives are separated by ¦, and @name in one stands for another rule. The rules are
typed, so that most sentences have a value; now and then one of the wrong type is put in.
"""

import re

_REFERENCE = re.compile(r"@(\w+)")


def sentence(random, rules, start, depth, mistakes=()):
    """Past the depth, only a rule's first line is used, which must lead nowhere deeper."""

    def expand(name, left):
        if name in mistakes and random.random() < 0.015:
            name = random.choice(mistakes)
        lines = rules[name].strip().splitlines()
        if left <= 0 or (len(lines) > 1 and left < depth and random.random() < 0.3):
            lines = lines[:1]
        choice = random.choice([each.strip() for line in lines for each in line.split("¦")])
        return _REFERENCE.sub(lambda found: expand(found[1], left - 1), choice)

    return expand(start, depth)


CONDITION_TYPES = ("bool", "num", "int", "str", "nums", "strs", "opt")
CONDITION = {
    "any": "@bool ¦ @bool ¦ @bool ¦ @num ¦ @int ¦ @str ¦ @nums ¦ @opt",
    "cmp": "< ¦ <= ¦ > ¦ >= ¦ == ¦ !=",
    "bool": r"""
        true ¦ false ¦ @flag ¦ @real @cmp 0.5
        @num @cmp @num ¦ @num @cmp @int ¦ @str @cmp @str ¦ @num < @num <= @num
        @bool && @bool ¦ @bool || @bool ¦ @bool and @bool ¦ @bool or @bool ¦ (@bool)
        !(@bool) ¦ not (@bool) ¦ (@bool) == (@bool) ¦ (@bool ? @bool : @bool)
        @num in @nums ¦ @str in @strs ¦ @str not in @strs ¦ @str in @map ¦ (@bool ?: @bool)
        @str contains @str ¦ @str not contains @str ¦ @str startsWith @str ¦ @str endsWith @str
        @str matches @regex ¦ hasPrefix(@str, @str) ¦ hasSuffix(@str, @str) ¦ @opt == nil
        all(@nums, # @cmp @num) ¦ any(@nums, {# @cmp @num}) ¦ none(@nums, # * 2 > 1)
        one(@strs, # == @str) ¦ all(@rows, .v @cmp @num) ¦ any(@rows, {#.id == @str})
        isNaN(@real) ¦ isInf(@real / 0) ¦ isNil(@opt) ¦ @opt != @str ¦ @strs == @strs
    """,
    "num": r"""
        @real ¦ @real ¦ 0.05 ¦ .5 ¦ 1e3 ¦ 2.5e-7 ¦ 99.9 ¦ 1 ¦ 3
        @num + @num ¦ @num - @num ¦ @num * @num ¦ @num / @num ¦ @int ** 2 ¦ 2 ^ @digit
        -@num ¦ +@num ¦ (@num) ¦ (@bool ? @num : @num) ¦ @nums[@digit] ¦ @nums[-1] ¦ @int
        sum(@nums) ¦ sum(@rows, .v) ¦ mean(@nums) ¦ median(@nums) ¦ min(@nums) ¦ max(@nums)
        min(@num, @num) ¦ max(@num, @num, @num) ¦ abs(@num) ¦ ceil(@num) ¦ floor(@num)
        round(@num) ¦ float(@int) ¦ asFloat(@numeral) ¦ (@opt ?? @num) ¦ default(@opt, @num)
        first(@nums) ¦ last(@nums) ¦ (@nums | map(# + 1) | sum()) ¦ (let x = @real; x * x)
    """,
    "digit": "0 ¦ 0 ¦ 1 ¦ 2",
    "int": r"""
        @digit ¦ 7 ¦ 100 ¦ 1_000 ¦ 0x1f ¦ 0b101 ¦ 0o17 ¦ 010
        @int + @int ¦ @int - @int ¦ @int * @int ¦ @int % @int ¦ -@int ¦ (@int) ¦ abs(@int)
        len(@nums) ¦ len(@str) ¦ len(@map) ¦ int(@num) ¦ asInt(@numeral) ¦ count(@nums, # > @num)
    """,
    "numeral": """ "12" ¦ '-3' ¦ "0.25" ¦ "1e2" ¦ "NaN" ¦ @real ¦ @digit """,
    "str": r"""
        @text ¦ "ok" ¦ 'UP' ¦ "" ¦ "a,b" ¦ `a\b` ¦ " é\t" ¦ 'it\'s' ¦ "\u00c9t\x65"
        @str + @str ¦ lower(@str) ¦ upper(@str) ¦ trim(@str) ¦ string(@num) ¦ string(@nums)
        (@bool ? @str : @str) ¦ @strs[@digit] ¦ (@str)[@digit:] ¦ (@opt ?? @str) ¦ (@str)
    """,
    "regex": r""" "^ok$" ¦ "(?i)up" ¦ `\d+` ¦ "^[a-z,]*$" ¦ "a|e" """,
    "nums": r"""
        @series ¦ @series ¦ [1, 2.5, -3] ¦ (1..4)
        [@num, @num,] ¦ filter(@nums, # @cmp @num) ¦ map(@nums, #index + # / @num) ¦ map(@rows, .v)
        @nums[@digit:] ¦ @nums[:-1] ¦ @nums[@digit:@int] ¦ (@digit..@digit)
    """,
    "strs": """
        ["ok", "UP", ""] ¦ split("a,b,,ok", ",")
        [@str, @str] ¦ split(@str, @str) ¦ map(@rows, .id) ¦ filter(@strs, len(#) > 1)
    """,
    "rows": """[{id: "a", v: 1}, {"id": "ok", v: 0.25}] ¦ @table""",
    "map": """{ok: 1} ¦ @object ¦ fromJSON('{"UP": [1]}')""",
    "opt": """
        @map.ok ¦ @map["none"] ¦ @map.none?.deeper.still ¦ @map?.ok ¦ nil
        find(@nums, # > @num)
    """,
}

# What `result` can be, and the rules that read it.
_UNREAD = {
    "real": "0.75",
    "flag": "true",
    "text": '"DOWN"',
    "series": "[0.5, 2.0]",
    "table": "[]",
    "object": "{}",
}
_SERIES = {**_UNREAD, "real": "result[0] ¦ 0.75", "series": "result"}
_DOCUMENT = {
    "ok": 1,
    "up": True,
    "rate": 0.95,
    "state": "ok",
    "none": None,
    "data": {"values": [3, 0.1, 1234567]},
    "rows": [{"id": "UP", "v": 2}, {"id": "b", "v": -0.5}],
}
RESULTS = [
    ({"data": 0.97}, {**_UNREAD, "real": "result"}),
    ({"data": "a,b"}, {**_UNREAD, "text": "result"}),
    ({"data": False}, {**_UNREAD, "flag": "result"}),
    ({"data": ["0.01", "0.99", "12"], "numbers": True}, _SERIES),
    ({"data": ["NaN", "+Inf", "0"], "numbers": True}, _SERIES),
    ({"data": [], "numbers": True}, _SERIES),
    (
        {"data": _DOCUMENT},
        {
            "real": "result.rate ¦ result.data.values[1] ¦ result['ok']",
            "flag": "result.up",
            "text": "result.state ¦ result.rows[0].id",
            "series": "result.data.values",
            "table": "result.rows",
            "object": "result",
        },
    ),
]

TEMPLATE_TYPES = ("str", "int", "bool", "list", "map")
TEMPLATE_DATA = {
    "name": "Prod_EU.west/1",
    "empty": "",
    "notes": "two lines\n  <b>é</b> & 'more'\n",
    "replicas": 3,
    "ratio": 0.25,
    "big": 12345678,
    "on": True,
    "nothing": None,
    "path": {"path": "apps/shop/../cart/", "segments": ["apps", "cart"], "file": "a.tar.gz"},
    "items": [{"id": "a", "port": 80}, {"id": "b", "port": 443, "tags": []}],
    "mixed": ["x", 1, True, "", "x", {"k": None}],
    "config": {
        "a10": "yes",
        "a2": "1.0",
        "B": "12:30",
        "_": {"day": "2026-01-05", "none": {}, "odd": ["- a", "k: v", "#", "null", "0x1f", "~"]},
        "long": "a sentence that is long enough to be folded, " * 3,
    },
}
TEMPLATE = {
    "body": """
        text ¦ {{@any}} ¦ {{ @any }} ¦ {{ . | len }}
        @body @body ¦ a {{- @any -}} b ¦ @body {{- /* note */ -}} @body ¦ {{/* }} */}}@body
        {{ @str | @filter }} ¦ {{ @str | @filter | @filter }} ¦ {{ @any | @encode }}
        {{ @any }} ¦ {{ @str }} ¦ {{ printf @format @any }} ¦ {{ printf "%s-%d" @str @int }}
        {{ if @any }}@body{{ end }} ¦ {{ if @bool -}} @body {{- else }}@body{{ end }}
        {{ if @bool }}1{{ else if @any }}@body{{ else }}3{{ end }} ¦ {{ with @any }}{{ . }}{{ end }}
        {{ with $w := @any }}{{ $w }}{{ else with @any }}{{ . }}{{ else }}@body{{ end }}
        {{ range @list }}[{{ . }}]{{ else }}@body{{ end }} ¦ {{ range @digit }}{{ . }}{{ end }}
        {{ range $i, $x := @list }}{{ if eq $i @digit }}{{ @jump }}{{ end }}{{ $x }},{{ end }}
        {{ range $k, $v := @map }}{{ $k }}={{ $v | toJson }} {{ $.name }};{{ end }}
        {{ $v := @any }}{{ if @bool }}{{ $v = @any }}{{ $v := 0 }}{{ end }}{{ $v }}
        {{ $m := dict "id" 1 }}{{ $_ := set $m @key @any }}{{ $_ = unset $m @key }}{{ $m }}
    """,
    "top": """
        @body ¦ @body@body
        @body ¦ @body ¦ @body
        {{ define "t" }}<{{ . }}{{ $ }}>{{ end }}@body{{ template "t" @any }}
        {{ block "b" . }}@body{{ end }}{{ template "b" $ }}
    """,
    "jump": "break ¦ continue",
    "any": "@str ¦ @str ¦ @int ¦ @bool ¦ @list ¦ @map ¦ @other",
    "other": """
        .ratio ¦ .big ¦ .replicas ¦ .missing ¦ .nothing ¦ .path.missing.more ¦ 1.5 ¦ -2e-9 ¦ 'a'
        (default @any @any) ¦ (coalesce @other @any) ¦ (ternary @any @any @bool)
        (and @any @any) ¦ (or @any @any @any) ¦ (first @list) ¦ (mustLast @list)
        (index @list @digit) ¦ (index @map @key) ¦ (get @map @key) ¦ (@map).id
        (dig @key @key "none" @map) ¦ (floor @number) ¦ (ceil @number) ¦ (round @number 1)
        (float64 @number) ¦ (fromJson (toJson @any)) ¦ (deepCopy @map) ¦ (split "/" @str)._0
        (add @number @number) ¦ (sub @number @int) ¦ (mul @number 3) ¦ (div @number @int)
        (mod @int @number) ¦ (add1 @number) ¦ (max @number @int) ¦ (min @number 2 @int)
    """,
    "number": """
        @int ¦ .ratio ¦ .big ¦ -2.75 ¦ "12"
        "010" ¦ "3.0" ¦ "1.5" ¦ "x" ¦ .on ¦ .missing
    """,
    "digit": "0 ¦ 1 ¦ 2",
    "int": """
        @digit ¦ 5 ¦ -3 ¦ 0x10 ¦ 1_0
        (len @list) ¦ (len @str) ¦ (len @map) ¦ (int @number) ¦ (atoi @str)
    """,
    "key": """ "id" ¦ "path" ¦ "_" ¦ "day" ¦ "a2" ¦ "none" """,
    "str": r"""
        .name ¦ .empty ¦ .notes ¦ .path.path ¦ $.path.file ¦ "a" ¦ " b-a " ¦ `/\d` ¦ "42" ¦ "É\"\t"
        (@filter @str) ¦ (@str | @filter) ¦ (@encode @any) ¦ (printf @format @any)
        (print @any @any) ¦ (println @any @int) ¦ (cat @any @any) ¦ (nospace " a\tb")
        (join @str @list)
        (regexFind @regex @str) ¦ (regexReplaceAll @regex @str @replacement)
        (regexReplaceAllLiteral @regex @str "$1") ¦ (plural "one" "many" @int)
        (b64dec (b64enc @str))
    """,
    "filter": """
        upper ¦ lower ¦ title ¦ trim ¦ b64enc ¦ sha256sum ¦ sha1sum ¦ regexQuoteMeta
        trimAll " a/" ¦ trimPrefix @str ¦ trimSuffix "/" ¦ trunc @int ¦ substr @int @int
        abbrev @int
        repeat @digit ¦ replace @str "-" ¦ indent @digit ¦ nindent 2 ¦ default "none" ¦ quote
        base ¦ dir ¦ ext ¦ clean ¦ normalize ¦ slugify ¦ slugify 8 ¦ slugify 5 false ¦ printf "<%s>"
    """,
    "encode": """
        toString ¦ quote ¦ squote ¦ toJson ¦ toRawJson ¦ mustToPrettyJson ¦ toYaml ¦ html ¦ js
        urlquery ¦ kindOf
    """,
    "format": """
        "%v" ¦ "%s" ¦ "%d" ¦ "%q" ¦ "%5v|" ¦ "%-6s|" ¦ "%03d"
        "%.2f" ¦ "%+8.1e" ¦ "%x" ¦ "%t%%" ¦ "%.3s %s" ¦ "none" ¦ "%[1]v%[1]v"
    """,
    "regex": r""" "[a-z]+" ¦ `(\w)(\W)` ¦ "a*" ¦ "^.|.$" ¦ "" """,
    "replacement": """ "-" ¦ "${2}$1" ¦ "$1x$$" ¦ "[$0]$" """,
    "bool": """
        true ¦ false ¦ .on
        (eq @str @str) ¦ (eq @int @int @int) ¦ (ne @other @str) ¦ (lt @int @int) ¦ (ge @str @str)
        (le .ratio 0.25) ¦ (gt @int 1) ¦ (not @any) ¦ (empty @any) ¦ (all @any @any)
        (any @any @any)
        (contains @str @str) ¦ (hasPrefix @str @str) ¦ (hasSuffix @str @str) ¦ (isAbs @str)
        (has @str @list) ¦ (hasKey @map @key) ¦ (regexMatch @regex @str) ¦ (kindIs "string" @any)
        (deepEqual @map @map) ¦ (semverCompare @range @version)
    """,
    "range": """ "^1.2" ¦ ">=1.0.0-0" ¦ "~2" """,
    "version": """ "1.4.0" ¦ "v2.0" ¦ "1.3.0-rc.1" """,
    "list": """
        .items ¦ .mixed ¦ .path.segments ¦ list ¦ (list 1 "a" 2.5)
        (list @any @any) ¦ (append @list @any) ¦ (prepend @list @any) ¦ (concat .mixed @list)
        (rest @list) ¦ (initial @list) ¦ (reverse @list) ¦ (uniq @list) ¦ (compact @list)
        (without @list "x" @str) ¦ (slice @list @digit) ¦ (mustSlice .mixed @digit @int)
        (splitList @str @str) ¦ (regexSplit @regex @str @int) ¦ (regexFindAll @regex @str @int)
        (until @digit) ¦ (untilStep @digit 9 4) ¦ (sortAlpha @list) ¦ (toStrings @list)
        (keys @map | sortAlpha) ¦ (values @map | sortAlpha) ¦ (pluck @key @map @map)
        (fromYamlArray (toYaml .mixed))
    """,
    "map": """
        .path ¦ .config ¦ (index .items 1) ¦ dict ¦ (dict "id" "" "_" (dict "day" 0 "b" 1))
        (dict @key @any @key @any) ¦ (pick @map @key @key) ¦ (omit @map @key)
        (merge (deepCopy @map) (deepCopy @map)) ¦ (mergeOverwrite (deepCopy @map) (deepCopy @map))
        (fromYaml (toYaml @map))
    """,
}
