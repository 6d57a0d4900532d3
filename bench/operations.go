package main

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
)

var operationBenchmarks = []benchmark{{"operations", (*bench).operations}}

func (b *bench) operations() {
	pg := b.pg(lineitem)
	const table = "tables: {lineitem: {from: pg.lineitem}}"
	p := b.project(pg.yaml(table))
	first := func(target float64) side { return side{"a first load", target, p.firstLoad} }
	b.compare("backfill in 20 pieces", func() { p.remove("mart.duckdb*") }, func() sample {
		return p.command("backfill", "lineitem", "--by", "l_orderkey", "--step", fmt.Sprint(int(b.scale*300_000)+1))
	}, first(1/1.3))
	b.compare("verify of an equal table", nil, func() sample { return p.command("verify") }, first(1))

	relay := must(net.Listen("tcp", "127.0.0.1:0"))
	defer relay.Close()
	server := fmt.Sprint("127.0.0.1:", pg.server.Port)
	var moved atomic.Int64
	go countBytes(relay, server, &moved)
	p = b.project(strings.Replace(pg.yaml(table), server, relay.Addr().String(), 1))
	p.refresh()
	loaded := moved.Swap(0)
	p.command("verify")
	fmt.Fprintf(b.table, "bytes of that verify\t%d kB\ta first load\t%d kB\t%.0f\t100\n", moved.Load()>>10, loaded>>10, float64(loaded)/float64(moved.Load()))
}

// countBytes relays connections to a server, and counts what passes in either direction.
func countBytes(relay net.Listener, server string, moved *atomic.Int64) {
	for {
		client, err := relay.Accept()
		if err != nil {
			return
		}
		upstream := must(net.Dial("tcp", server))
		hangUp := sync.OnceFunc(func() { _, _ = client.Close(), upstream.Close() })
		for from, to := range map[net.Conn]net.Conn{client: upstream, upstream: client} {
			go func() {
				defer hangUp()
				_, _ = io.Copy(counted{to, moved}, from) // it ends when either side closes
			}()
		}
	}
}

type counted struct {
	io.Writer
	bytes *atomic.Int64
}

func (c counted) Write(data []byte) (int, error) {
	c.bytes.Add(int64(len(data)))
	return c.Writer.Write(data)
}
