package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// packagedVersion is set by the linker in `make dist VERSION=...`.
var packagedVersion string

// version is that of the package, or else the one that Go took from the checkout's tags and commit.
func version() string {
	if packagedVersion != "" {
		return packagedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			build := map[string]string{"version": version(), "go": runtime.Version(), "platform": runtime.GOOS + "/" + runtime.GOARCH}
			return report(a, build, func(p *page) { p.linef("tidemark version %s", version()) })
		},
	}
}
