// Package schedule runs tasks at their times. A task never overlaps itself, a
// missed run is made up once, and failures back off.
package schedule

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// followPause is the rest between the runs of a task that follows continuously.
const followPause = 150 * time.Millisecond

// Timing is when a task runs. One of Every, Cron and Follow is set.
type Timing struct {
	Every  time.Duration
	Cron   string
	Zone   *time.Location // of Cron
	Follow bool
}

func (t Timing) String() string {
	switch {
	case t.Follow:
		return "continuously"
	case t.Cron != "":
		return t.Cron + " (" + t.Zone.String() + ")"
	}
	return "every " + t.Every.String()
}

// Next returns when a run is due, given when the last one started and ended. It is zero for never.
func (t Timing) Next(started, ended time.Time) time.Time {
	switch {
	case t.Follow:
		return ended.Add(followPause)
	case t.Cron == "":
		return started.Add(t.Every)
	}
	parsed, err := cron.ParseStandard(t.Cron)
	if err != nil {
		return time.Time{}
	}
	// As in Vixie cron, a task for every hour follows elapsed time, and one for
	// set hours follows the clock on the wall: it runs once when clocks go back,
	// and at the jump when they skip its time.
	if fields := strings.Fields(t.Cron); t.Cron == "@hourly" || len(fields) > 1 && fields[1] == "*" {
		return parsed.Next(started.In(t.Zone))
	}
	for wall := wallClock(started.In(t.Zone)); ; {
		if wall = parsed.Next(wall); wall.IsZero() {
			return wall
		}
		if due := firstShowing(wall, t.Zone); due.After(started) {
			return due
		}
	}
}

// wallClock is what a clock shows at a moment, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstShowing returns the first moment at which a zone's clocks show this time or a later one.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	// No zone is a day from UTC, so start with the offset in force before then.
	for from := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := from.Zone()
		moment := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if moment.Before(from) {
			return from
		}
		_, end := from.ZoneBounds()
		if end.IsZero() || moment.Before(end) {
			return moment
		}
		from = end
	}
}
