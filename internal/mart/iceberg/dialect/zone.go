package dialect

import "tidemark/internal/sqltext"

const utc = "'UTC'"

// zone names the session's time zone. Each engine has its own copy of the
// zones' rules, and they differ before 1970 and about recent laws.
func (p *printer) zone() string {
	p.inexact = p.inexact || p.TimeZone != "UTC"
	return sqltext.String(p.TimeZone)
}

// wallClock is what a clock in the zone shows at an instant.
func wallClock(instant, zone string) string {
	return "CAST(at_timezone(" + instant + ", " + zone + ") AS timestamp(6))"
}

// local returns a date, a timestamp or an instant as a timestamp on the session's clock.
func (p *printer) local(v value) string {
	switch v.typ.class() {
	case instantClass:
		return wallClock(v.sql, p.zone())
	case dateClass:
		return p.as(v.sql, timestampType)
	}
	return v.sql
}

// offset is the seconds by which a zone is ahead of UTC at an instant.
func (p *printer) offset(instant, zone string) string {
	return p.fill("date_diff('second', "+wallClock("$1", utc)+", "+wallClock("$1", "$2")+")", instant, zone)
}

// instant is when a clock in the zone shows a time. Of a time that it shows
// twice DuckDB takes the later, and Trino the earlier. One that it skips is
// read with the offset from before.
func (p *printer) instant(wall, zone string) string {
	asUTC := "with_timezone(" + wall + ", 'UTC')"
	if zone == utc {
		return asUTC
	}
	return p.let(asUTC, func(u string) string {
		with := func(days string) string {
			return "date_add('second', -" + p.offset("date_add('day', "+days+", "+u+")", zone) + ", " + u + ")"
		}
		return p.fill("IF("+wallClock("$1", "$2")+" = CAST($3 AS timestamp(6)), $1, $4)", with("1"), zone, u, with("-1"))
	})
}

const epoch = "TIMESTAMP '1970-01-01 00:00:00.000000'"

// fraction is a timestamp's microseconds within its second. Trino's functions stop at milliseconds.
func fraction(timestamp string) string {
	return "CAST(substr(CAST(" + timestamp + " AS varchar), -6) AS bigint)"
}

// micros counts a timestamp's microseconds since 1970.
func (p *printer) micros(timestamp string) string {
	return p.fill("(date_diff('second', "+epoch+", date_trunc('second', $1)) * 1000000 + "+fraction("$1")+")", timestamp)
}

func (p *printer) fromMicros(micros string) string {
	const rest = "mod(mod($1, 1000) + 1000, 1000)"
	return p.fill("("+wallClock("from_unixtime_nanos("+rest+" * 1000)", utc)+" + INTERVAL '0.001' SECOND * (($1 - "+rest+") / 1000))", micros)
}
