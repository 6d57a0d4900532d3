package cli

import (
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"tidemark/internal/console"
	"tidemark/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	var options server.Options
	command := &cobra.Command{
		Use:   "serve",
		Short: "Keep the groups' schedules, and offer the HTTP API and the console",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Dir, options.Backends, options.Version, options.Console = a.dir, a.backends, version(), console.Handler()
			options.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
			options.Ready = func(address, link string) {
				_ = report(a, map[string]string{"url": address, "sign_in": link}, func(p *page) {
					p.linef("Tidemark is serving on %s\nOpen the console: %s", address, link)
				})
			}
			return server.Run(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:8433", "the address to listen on")
	flags.StringSliceVar(&options.Hosts, "allow-host", nil, "another name under which the server is reached, as behind a proxy")
	flags.StringVar(&options.CertFile, "tls-cert", "", "the certificate, as a PEM file")
	flags.StringVar(&options.KeyFile, "tls-key", "", "its key, as a PEM file")
	flags.DurationVar(&options.QueryTime, "query-time", 30*time.Second, "the longest that a query over HTTP may run")
	flags.IntVar(&options.MaxRows, "max-rows", 100_000, "the most rows that it may return")
	return command
}
