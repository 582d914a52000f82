package cli

import (
	"context"
	"io"
	"os/exec"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/sweep/sweep/sweep"
	"github.com/sweep/sweep/sweep/internal/view/text"
)

func (c *console) loginCommand() *cobra.Command {
	var (
		f         common
		options   sweep.LoginOptions
		noBrowser bool
	)
	command := &cobra.Command{
		Use: "login SERVER [PATH]", Short: "Log in to an MCP server that uses OAuth", Args: cobra.RangeArgs(1, 2),
		Long: "Log in to a server whose block has oauth. The tokens are kept in your own\n" +
			"configuration folder, outside the project. Over SSH, open the address on your\n" +
			"own machine, and paste back the one at which the browser ends.",
		RunE: func(command *cobra.Command, args []string) error {
			interrupt := c.interruption(command.Context())
			defer interrupt.release()
			options.Options = c.options(&f)
			options.Server = args[0]
			options.Pasted = c.pastedAddresses(interrupt.ctx)
			options.Show = func(address string) {
				c.tell("To log in to %s, open this address in a browser:\n\n%s\n\n"+
					"If that browser is on another machine, it will end at a page that cannot load.\n"+
					"Paste that page's address here, and press Enter.", options.Server, address)
				if !noBrowser {
					go c.openBrowser(address)
				}
			}
			info, err := sweep.Login(interrupt.ctx, pathIn(args, 1), options)
			if interrupt.ctx.Err() != nil {
				return exit(exitInterrupted)
			}
			if err != nil {
				return err
			}
			c.tell("%s", text.LoggedIn(loginLabel(options), len(info.Tools)))
			return nil
		},
	}
	loginFlags(command, &f, &options)
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	return command
}

func (c *console) logoutCommand() *cobra.Command {
	var (
		f       common
		options sweep.LoginOptions
	)
	command := &cobra.Command{
		Use: "logout SERVER [PATH]", Short: "Forget the login to an MCP server", Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			options.Options = c.options(&f)
			options.Server = args[0]
			found, err := sweep.Logout(command.Context(), pathIn(args, 1), options)
			switch {
			case err != nil:
				return err
			case found:
				c.tell("Logged out of %s.", loginLabel(options))
			default:
				c.tell("There was no login to %s.", loginLabel(options))
			}
			return nil
		},
	}
	loginFlags(command, &f, &options)
	return command
}

func loginFlags(command *cobra.Command, f *common, options *sweep.LoginOptions) {
	f.registerOnly(command, varFlag)
	command.Flags().StringVar(&options.As, "as", "", "the login of this `NAME`, which a question's credentials can choose")
}

func loginLabel(options sweep.LoginOptions) string {
	if options.As == "" {
		return options.Server
	}
	return options.Server + " as " + options.As
}

// pastedAddresses gives each line of the input that could be an authorization server's answer.
func (c *console) pastedAddresses(ctx context.Context) <-chan string {
	pasted := make(chan string)
	go func() {
		for {
			line, err := c.readLine(ctx, "")
			switch {
			case err != nil:
				return // a browser on this machine can still answer
			case strings.Contains(line, "code=") || strings.Contains(line, "error="):
				select {
				case pasted <- line:
				case <-ctx.Done():
				}
			case strings.TrimSpace(line) != "":
				c.tell("Paste the whole address from the browser's address bar. It has code= in it.")
			}
		}
	}()
	return pasted
}

// openBrowser may fail unheard, since the address has been printed.
func (c *console) openBrowser(address string) {
	if chosen := strings.Fields(c.getenv("BROWSER")); len(chosen) > 0 {
		_ = exec.Command(chosen[0], append(chosen[1:], address)...).Run()
	} else if c.getenv("SSH_CONNECTION") == "" {
		browser.Stdout = io.Discard
		browser.Stderr = io.Discard
		_ = browser.OpenURL(address)
	}
}
