package main

import (
	"errors"
	"fmt"
	"log"
	"strings"

	"tidemark/internal/sqltext"
	"tidemark/internal/testkit/sandbox"
	"tidemark/internal/testkit/trinotest"
)

var trinoBenchmarks = []benchmark{{"trino", (*bench).onTrino}}

// cluster is a coordinator and a worker on this machine, with the source as their catalog pg.
type cluster struct {
	*bench
	*trinotest.Cluster
	source *postgres
}

func (b *bench) onTrino() {
	started, err := trinotest.Launch(trinotest.ManyRows)
	if errors.Is(err, sandbox.ErrNotInstalled) {
		log.Println("left out:", err)
		return
	}
	defer must(started, err).Close()
	c := cluster{b, started, b.pg(lineitem, orders, customer, nation)}
	check(c.CreateCatalog("pg", "postgresql", map[string]string{
		"connection-url": fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/postgres", c.source.server.Port), "connection-user": "postgres",
	}))
	must(c.Query("CREATE SCHEMA iceberg.own WITH (location = " + sqltext.String("file://"+c.Warehouse()+"/own") + ")"))
	c.createAs("SELECT * FROM pg.public.lineitem LIMIT 500000") // so that Java has compiled what it needs
	c.compare("Trino mart, first load", nil, func() sample {
		p, _ := c.newProject("tables: {lineitem: {from: pg.lineitem}}")
		return p.refresh()
	}, side{"Trino's CREATE TABLE AS", 2, func() sample { return c.createAs("SELECT * FROM pg.public.lineitem") }})
	c.joinFact("a quarter of the rows", 4_500_000*c.scale, 0)
	c.joinFact("all rows", 0, 3)
}

func (c cluster) newProject(yaml string) (benchProject, trinotest.Mart) {
	place := c.NewMart()
	return c.project(c.source.yaml(yaml) + "\nmart: " + place.URL), place
}

// createAs times Trino's own storing of a query, less the statistics that Tidemark does not collect either.
func (c cluster) createAs(query string) sample {
	defer func() { must(c.Query("DROP TABLE iceberg.own.copy")) }()
	return timed(func() {
		must(c.QueryWith(map[string]string{"iceberg.collect_extended_statistics_on_write": "false"}, "CREATE TABLE iceberg.own.copy AS "+query))
	})
}

// joinFact changes the latest 0.1% of the orders above a key.
func (c cluster) joinFact(size string, above, target float64) {
	limited := strings.NewReplacer("pg.lineitem,", "pg.lineitem, criteria: lines,", "pg.orders,", "pg.orders, criteria: orders,").Replace(starYAML)
	p, place := c.newProject(limited + fmt.Sprintf("criteria: {lines: {conditions: [l_orderkey > %.0f]}, orders: {conditions: [o_orderkey > %.0[1]f]}}", above))
	p.refresh()
	last := 6_000_000 * c.scale
	change := func() {
		c.source.touch("lineitem", raiseQuantity, fmt.Sprintf("l_orderkey > %.0f", last-(last-above)/1000))
	}
	qualified := factSQL
	for _, table := range starTables {
		qualified = strings.Replace(qualified, " "+table+" ", " iceberg."+place.Schema+"."+table+" ", 1)
	}
	change()
	p.refresh() // as above
	c.compare("Trino mart, 0.1% recent through table and join fact, "+size, change, func() sample {
		before := c.used()
		s := p.refresh()
		after := c.used()
		log.Printf("%d statements read %d rows and %d bytes", after[0]-before[0], after[1]-before[1], after[2]-before[2])
		return s
	}, side{"Trino rebuilding the fact", target, func() sample { return c.createAs(qualified) }})
}

// used counts Tidemark's statements so far, and the rows and bytes that they have read from storage.
func (c cluster) used() (counts [3]int64) {
	row := must(c.Query(`SELECT count(DISTINCT q.query_id), coalesce(sum(raw_input_rows) FILTER (WHERE physical_input_bytes > 0), 0), coalesce(sum(physical_input_bytes), 0)
		FROM system.runtime.queries q LEFT JOIN system.runtime.tasks t ON q.query_id = t.query_id WHERE source LIKE 'tidemark-%'`))[0]
	must(fmt.Sscan(strings.Join(row, " "), &counts[0], &counts[1], &counts[2]))
	return counts
}
