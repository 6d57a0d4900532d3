package server

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"tidemark/internal/engine"
	"tidemark/internal/mart"
)

// scrapeWait bounds the questions that a scrape puts to the sources of captured tables.
const scrapeWait = 5 * time.Second

// metrics counts what batches do, and reads the objects' states at each scrape.
type metrics struct {
	server   *server
	handler  http.Handler
	changed  *prometheus.CounterVec
	failures *prometheus.CounterVec
	seconds  *prometheus.SummaryVec
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tidemark_"+name, help, append([]string{"object"}, labels...), nil)
}

var (
	statusGauge    = gauge("object_status", "1 for the object's status as its last refresh found it.", "kind", "status")
	rowsGauge      = gauge("object_rows", "The rows that the object holds.", "kind")
	refreshedGauge = gauge("object_last_refresh_timestamp_seconds", "When the object's last successful refresh started.", "kind")
	lagGauge       = gauge("object_lag_seconds", "How long ago that was, and so how old its rows may be.", "kind")
	captureGauge   = gauge("capture_lag", "What the source has captured and the mart has not taken.", "unit")
	retainedGauge  = gauge("capture_retained_bytes", "The log or change table that the source keeps for the table.")
)

func newMetrics(s *server) *metrics {
	m := &metrics{
		server:   s,
		changed:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tidemark_rows_total", Help: "Rows read, inserted, updated and deleted."}, []string{"object", "action"}),
		failures: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tidemark_failures_total", Help: "Refreshes in which the object or output failed."}, []string{"object"}),
		seconds:  prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "tidemark_refresh_duration_seconds", Help: "The time that refreshes spent on the object."}, []string{"object"}),
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m, m.changed, m.failures, m.seconds, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return m
}

func (m *metrics) observe(refreshed engine.Refreshed) {
	if refreshed.Batch == 0 { // a dry run
		return
	}
	count := func(name string, status mart.Status, seconds float64) {
		m.seconds.WithLabelValues(name).Observe(seconds)
		if failures := m.failures.WithLabelValues(name); status == mart.Failed {
			failures.Inc()
		}
	}
	for _, l := range refreshed.Objects {
		count(l.Name, l.Status, l.Seconds)
		for action, rows := range map[string]int64{"read": l.RowsRead, "inserted": l.Inserted, "updated": l.Updated, "deleted": l.Deleted} {
			m.changed.WithLabelValues(l.Name, action).Add(float64(rows))
		}
	}
	for _, output := range refreshed.Outputs {
		count(output.Name, output.Status, output.Seconds)
	}
}

// Describe implements prometheus.Collector.
func (*metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{statusGauge, rowsGauge, refreshedGauge, lagGauge, captureGauge, retainedGauge} {
		descriptions <- d
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(m.server.lifetime, scrapeWait)
	defer cancel()
	set := func(d *prometheus.Desc, value float64, labels ...string) {
		samples <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	e := m.server.engine()
	statuses, err := e.Overview(ctx, engine.Nothing{})
	if err != nil {
		samples <- prometheus.NewInvalidMetric(statusGauge, err)
	}
	for _, s := range statuses {
		set(statusGauge, 1, s.Name, string(s.Kind), string(s.Status))
		if set(rowsGauge, float64(s.Rows), s.Name, string(s.Kind)); !s.LastRefresh.IsZero() {
			set(refreshedGauge, float64(s.LastRefresh.UnixMilli())/1000, s.Name, string(s.Kind))
			set(lagGauge, time.Since(s.LastRefresh).Seconds(), s.Name, string(s.Kind))
		}
	}
	captures, _ := e.Captures(ctx) // a source that cannot tell leaves a gap in these series
	for name, capture := range captures {
		if capture.Problems == nil {
			set(captureGauge, float64(capture.LagBytes), name, "bytes")
			set(captureGauge, float64(capture.LagChanges), name, "changes")
			set(retainedGauge, float64(capture.RetainedBytes), name)
		}
	}
}
