package main

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"binrelay/infra/host"
	"binrelay/shared/config"
)

// softMemoryLimit makes the collector work harder before the 1 GiB of the manifests is reached.
const softMemoryLimit = 768 << 20

func serveCommand(without partLoader) *cobra.Command {
	return &cobra.Command{
		Use:       "serve [route|ddl]",
		Short:     "Serve the handlers as HTTP functions, on http.listen or PORT",
		Example:   "  PORT=8080 binrelay serve route -c binrelay.yaml",
		ValidArgs: []string{string(host.Route), string(host.DDL)},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			hangups := catchHangups()
			functions := []host.Function{host.Route, host.DDL}
			if len(args) > 0 {
				functions = []host.Function{host.Function(args[0])}
			}
			settings, err := without(host.Unused(functions))()
			if err != nil {
				return err
			}
			address, err := withPort(settings.HTTP.Listen, os.Getenv("PORT"))
			if err != nil {
				return err
			}
			log := newLogger(cmd)
			var warning sync.WaitGroup
			warning.Go(func() {
				for range hangups {
					log.Warn("serve does not reload; restart it for a change to topics or messages")
				}
			})
			defer func() {
				signal.Ignore(syscall.SIGHUP)
				close(hangups)
				warning.Wait()
			}()
			if os.Getenv("GOMEMLIMIT") == "" {
				debug.SetMemoryLimit(softMemoryLimit)
			}
			h, err := host.New(settings.Pipelines, functions, log)
			if err != nil {
				return err
			}
			defer h.Close()
			server, err := host.NewServer(h, address)
			if err != nil {
				return err
			}
			return failed(server.Serve(cmd.Context()))
		},
	}
}

// withPort keeps the host, so that a stray PORT opens nothing to the network.
func withPort(listen config.Address, port string) (config.Address, error) {
	if port == "" {
		return listen, nil
	}
	name, _, _ := net.SplitHostPort(string(listen)) // checked when it was read
	if listen.UnmarshalText([]byte(net.JoinHostPort(name, port))) != nil {
		return "", fmt.Errorf("PORT is %q; set it to a port number, or unset it", port)
	}
	return listen, nil
}
