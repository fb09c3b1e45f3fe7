# The peer of the `access-log` row: a plan file's buckets over a combined-format log in UTC.
# usage: awk -f buckets.awk PLANS LOG

BEGIN {
    split("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", names, " ")
    for (m = 1; m <= 12; m++) month[names[m]] = m
}

NR == FNR {
    split($0, word, /[ =]/)
    if (word[1] == "plan") { capacity[word[2]] = word[4]; refill[word[2]] = word[6] }
    else plan[word[2]] = word[4]
    next
}

{
    if ($4 != stamp) { stamp = $4; now = seconds(stamp) }
    client = $3 == "-" ? $1 : $3
    if (!(client in plan)) { unknown++; next }
    p = plan[client]
    left = client in clock ? tokens[client] + (now - clock[client]) * refill[p] : capacity[p]
    if (left > capacity[p]) left = capacity[p]
    cost = $6 == "\"GET" || $6 == "\"HEAD" ? 1 : 2
    if (left >= cost) { left -= cost; allowed++ } else limited++
    tokens[client] = left
    clock[client] = now
}

END {
    printf "{\"allowed\":%d,\"rateLimited\":%d,\"unknownClient\":%d}\n", allowed, limited, unknown
}

function seconds(text,    part, y, m, days) {
    split(substr(text, 2), part, /[\/:]/)
    m = month[part[2]]
    y = part[3] - (m < 3)
    days = 365 * y + int(y / 4) - int(y / 100) + int(y / 400) + int((153 * ((m + 9) % 12) + 2) / 5) + part[1]
    return ((days * 24 + part[4]) * 60 + part[5]) * 60 + part[6]
}
