package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"tidemark/internal/load"
)

// lineInterval spaces out progress lines where there is no terminal.
const lineInterval = 5 * time.Second

// progress shows long reads: as bars on a terminal, as plain lines elsewhere.
type progress struct {
	app   *app
	mu    sync.Mutex
	reads map[string]*read
	bars  *mpb.Progress
}

type read struct {
	first       load.Progress
	since, said time.Time
	bar         *mpb.Bar
}

func (a *app) newProgress() *progress { return &progress{app: a, reads: map[string]*read{}} }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *progress) update(event load.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.reads[event.Object]
	if r == nil {
		r = &read{first: event, since: time.Now()}
		if p.reads[event.Object] = r; isTerminal(p.app.stderr) {
			r.bar = p.addBar(r)
		}
	}
	switch {
	case r.bar != nil && event.Done:
		r.bar.Abort(true)
	case r.bar != nil:
		r.bar.SetTotal(max(event.Total, event.Rows+1), false)
		r.bar.SetCurrent(event.Rows)
	case !event.Done && time.Since(r.said) >= lineInterval:
		r.said = time.Now()
		p.app.say("reading %s: %s", event.Object, r.pace(event.Rows, event.Total))
	}
}

func (p *progress) addBar(r *read) *mpb.Bar {
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(p.app.stderr), mpb.WithWidth(24))
	}
	style := mpb.BarFillerBuilder(mpb.BarStyle())
	if r.first.Total == 0 {
		style = mpb.SpinnerStyle().PositionLeft()
	}
	return p.bars.New(0, style,
		mpb.PrependDecorators(decor.Name(printable(r.first.Object), decor.WCSyncSpaceR)),
		mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string { return r.pace(s.Current, min(s.Total, r.first.Total)) })))
}

// pace gives the rows so far, their rate and, where the total is known, the time left.
func (r *read) pace(rows, total int64) string {
	text := fmt.Sprintf("%d rows", rows)
	if rows <= r.first.Rows {
		return text
	}
	rate := float64(rows-r.first.Rows) / time.Since(r.since).Seconds()
	text += fmt.Sprintf(", %.0f rows/s", rate)
	if total > rows {
		text += fmt.Sprintf(", %s left", time.Duration(float64(total-rows)/rate+1)*time.Second)
	}
	return text
}

// finish takes the bars off the screen. Later reads get new ones.
func (p *progress) finish() {
	if p.bars != nil {
		for _, r := range p.reads {
			r.bar.Abort(true)
		}
		p.bars.Wait()
	}
	p.bars = nil
	clear(p.reads)
}
