package project

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"tidemark/internal/suggest"
)

// Group is objects that are refreshed, or verified, together and on one schedule.
type Group struct {
	Name string `yaml:"-"`

	Refresh  []string `yaml:"refresh,short"`
	Verify   []string `yaml:"verify"`
	Every    Span     `yaml:"every"`
	Cron     string   `yaml:"cron"`
	Follow   bool     `yaml:"follow"`    // each run follows the last after a short pause
	TimeZone string   `yaml:"time_zone"` // of Cron; the project's by default
}

// Span is a length of time, written as 90s, 15m, 1h or 30d.
type Span time.Duration

var days = regexp.MustCompile(`^(\d{1,5})(d|w)$`)

func (s *Span) setShort(value string) error {
	value = strings.ToLower(strings.ReplaceAll(value, " ", ""))
	if parts := days.FindStringSubmatch(value); parts != nil {
		count, _ := strconv.Atoi(parts[1])
		value = strconv.Itoa(count*map[string]int{"d": 24, "w": 7 * 24}[parts[2]]) + "h"
	}
	span, err := time.ParseDuration(value)
	if *s = Span(span); err != nil || span < time.Second {
		return errors.New("write a time of at least a second, such as 1s, 15m, 1h or 30d")
	}
	return nil
}

// Group returns the named group.
func (p *Project) Group(name string) (*Group, error) {
	nameOf := func(g *Group) string { return g.Name }
	if found := find(p.Groups, name, nameOf); found != nil {
		return found, nil
	}
	return nil, Problemf("the project has no group %q; %s", name, suggest.Hint(name, names(p.Groups, nameOf)))
}

// GroupsOf returns the groups that list an object for refreshing.
func (p *Project) GroupsOf(object string) []string {
	groups := []string{}
	for _, g := range p.Groups {
		if slices.Contains(g.Refresh, object) {
			groups = append(groups, g.Name)
		}
	}
	return groups
}

func (c *checker) group(g *Group) {
	key := func(name string) []string { return at("groups", g.Name, name) }
	for name, members := range map[string][]string{"refresh": g.Refresh, "verify": g.Verify} {
		for i := range members {
			c.object(key(name), &members[i])
		}
	}
	if len(g.Refresh)+len(g.Verify) == 0 {
		c.reportf(at("groups", g.Name), "list its objects under `refresh` or `verify`")
	}
	c.timeZone(key("time_zone"), g.TimeZone)
	if g.Every != 0 && g.Cron != "" || g.Follow && (g.Every != 0 || g.Cron != "") {
		c.reportf(at("groups", g.Name), "give one of `every`, `cron` and `follow`")
	} else if written := g.Cron; written != "" {
		if g.Cron = sundayAsZero(written); !isSchedule(g.Cron) {
			c.reportf(key("cron"), "%q is no schedule; write minute, hour, day, month and weekday, as in \"0 2 * * *\"", written)
		}
	}
}

// isSchedule keeps a zone from the parser, which panics at one that stands alone.
func isSchedule(text string) bool {
	if strings.Contains(text, "TZ=") || strings.HasPrefix(text, "@every") {
		return false
	}
	_, err := cron.ParseStandard(text)
	return err == nil
}

// sundayAsZero respells the weekday 7, which cron takes and the parser does not.
func sundayAsZero(schedule string) string {
	fields := strings.Fields(schedule)
	if len(fields) != 5 {
		return schedule
	}
	weekdays := strings.Split(fields[4], ",")
	for i, day := range weekdays {
		if first, isRange := strings.CutSuffix(day, "-7"); day == "7" || day == "7-7" {
			weekdays[i] = "0"
		} else if isRange {
			weekdays[i] = first + "-6,0"
		}
	}
	return strings.Join(append(fields[:4], strings.Join(weekdays, ",")), " ")
}
