package manual

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"tidemark/internal/cli"
)

const commandsIntroduction = `<!-- Written by "make docs" from internal/cli. -->
# Commands

%s

Ctrl-C stops a command and commits nothing more. While [the server](serve.md) runs, commands go through it. [Running a mart](operations.md) shows them at work. Every command takes:
`

func commandsPage() []byte {
	root := cli.Commands()
	var page bytes.Buffer
	_, conventions, _ := strings.Cut(root.Long, "Results ")
	fmt.Fprintf(&page, commandsIntroduction, "Results "+strings.ReplaceAll(conventions, "\n", " "))
	flagTable(&page, root.PersistentFlags())
	for _, command := range root.Commands() {
		describe(&page, command)
	}
	return page.Bytes()
}

func describe(page *bytes.Buffer, command *cobra.Command) {
	switch name := strings.TrimPrefix(command.CommandPath(), "tidemark "); {
	case command.Hidden:
	case name == "completion": // cobra's own, with a long text for each shell
		page.WriteString("\n## completion\n\n`tidemark completion bash|zsh|fish|powershell`\n\nPrint a script with which that shell completes commands, flags and the names of objects.\n")
	case command.HasSubCommands():
		for _, child := range command.Commands() {
			describe(page, child)
		}
	default:
		fmt.Fprintf(page, "\n## %s\n\n`%s %s`\n\n%s.\n", name, command.Parent().CommandPath(), command.Use, strings.TrimSuffix(cmp.Or(command.Long, command.Short), "."))
		flagTable(page, command.NonInheritedFlags())
	}
}

func flagTable(page *bytes.Buffer, flags *pflag.FlagSet) {
	if flags.HasAvailableFlags() {
		page.WriteString("\n| flag | meaning |\n|---|---|\n")
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		spelled := strings.TrimSpace("--" + flag.Name + " " + cmp.Or(valueNames[value], strings.ToUpper(value)))
		if flag.Shorthand != "" {
			spelled = "-" + flag.Shorthand + ", " + spelled
		}
		switch flag.DefValue {
		case "", "false", "0", "0s", "[]":
		default:
			meaning += " (default: `" + flag.DefValue + "`)"
		}
		fmt.Fprintf(page, "| `%s` | %s |\n", spelled, strings.ReplaceAll(meaning, "|", `\|`))
	})
}

var valueNames = map[string]string{"string": "TEXT", "stringArray": "TEXT", "strings": "A,B", "int": "N"}

// WriteMan writes a man page for each command into a folder.
func WriteMan(dir, version string) error {
	root := cli.Commands()
	root.DisableAutoGenTag = true
	root.Long += "\n\nThe manual is in share/doc/tidemark/docs, below /usr or the prefix of the installation."
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Tidemark " + version, Manual: "Tidemark"}, dir)
}
