package source

import (
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"binrelay/shared/database"
	"binrelay/shared/fault"
)

// Access says how to reach the server that was inspected, and no other.
func (s *Server) Access() database.Server {
	access := database.SourceAt(s.settings, s.Address)
	access.Identity, access.Node = s.identity, s.node
	return access
}

// session runs queries. Each is short-lived, so none is ever found stale.
type session struct{ *database.Conn }

// withSession runs work on a new connection to the server that was inspected.
func (s *Server) withSession(ctx context.Context, work func(session) error) error {
	conn, err := s.Access().Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if s.identity == "" {
		s.identity, s.node = conn.Identity, conn.Node
	}
	return s.explain(work(session{conn}))
}

func (s *Server) explain(err error) error {
	switch {
	case err == nil || fault.IsPermanent(err) || errors.As(err, new(unfitError)):
		return err
	case database.ErrorCode(err) == mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
		return s.missingGrant("REPLICATION CLIENT", err)
	case isDenied(err):
		return s.missingGrant("SELECT", err)
	}
	return s.Access().Explain(err)
}

func (s *Server) missingGrant(grant string, cause error) error {
	return fault.Permanentf("mysql.user %q lacks %s at %s: %w; run GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* for it",
		s.settings.User, grant, s.Address, cause)
}
