package source

import (
	"context"
	"fmt"
	"strings"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/fault"
)

// checkLineage finds a server that has not had all that came before the point,
// or has had something else. It returns the point in this server's terms, which
// has no place if only GTIDs lead to it here.
func (s *Server) checkLineage(ctx context.Context, c session, from binlog.Point) (binlog.Point, error) {
	file, err := s.judgeFile(ctx, c, from)
	switch {
	case err != nil:
		return from, err
	case file == fileKept:
		// The file is proof enough, and GTIDs none: a transaction is sent before it counts as executed.
		from.Node = s.node
		return from, nil
	case from.GTIDs != "" && s.gtids && strings.HasPrefix(from.Server, "mariadb:") == s.Dialect.MariaDB:
		return s.followGTIDs(ctx, c, from, file)
	case from.Server != s.identity:
		return from, s.refuse("is a different source: the server changed from %s to %s, and without GTIDs the position %s holds only on the first; "+
			"set mysql.address to that server, give this pipeline another name, or, if this is its successor, %s", from.Server, s.identity, from, binlog.StartAfresh)
	case file == fileOther:
		return from, s.lacksPosition(from)
	}
	return from, nil // checkRetention reports the purged file
}

// fileState says what a server with the point's identity has of the point's file.
type fileState uint8

const (
	// fileUnasked is for a point without a file, or of a server with another identity.
	fileUnasked fileState = iota
	fileKept
	// filePurged says that the server's files all have later names.
	filePurged
	fileOther
)

// judgeFile tells the file that was read from another of its name. That takes dumps,
// so for a point whose Born is 0 it goes by the name and size wherever it can.
func (s *Server) judgeFile(ctx context.Context, c session, from binlog.Point) (fileState, error) {
	if from.Server != s.identity || from.File == "" {
		return fileUnasked, nil
	}
	listed, err := c.files()
	if err != nil {
		return fileUnasked, err
	}
	end, found := listed.find(from.File)
	_, sampleKept := listed.find(from.Last.File)
	// Galera's nodes may begin a file of one name in one second.
	needsSample := s.galera.Node && s.isOtherNode(from)
	if !found && from.Compare(listed[0]) < 0 {
		return filePurged, nil
	}
	same := found && from.Offset <= end.Offset && (sampleKept || !needsSample)
	if same && from.Born != 0 {
		var born uint32
		born, err = s.born(ctx, from.File)
		same = err == nil && born == from.Born
	}
	if same && sampleKept && (from.Born != 0 || needsSample) {
		same, err = s.hasSample(ctx, from)
	}
	if !same {
		return fileOther, err
	}
	return fileKept, nil
}

// isOtherNode is false for a point that an older release stored without its node.
func (s *Server) isOtherNode(from binlog.Point) bool {
	return !from.SameServer(binlog.Point{Server: s.identity, Node: s.node})
}

// followGTIDs checks that the point's GTIDs name the same transactions here.
func (s *Server) followGTIDs(ctx context.Context, c session, from binlog.Point, file fileState) (binlog.Point, error) {
	changesNode := s.galera.Node && (s.isOtherNode(from) || file == fileOther)
	if changesNode && s.galera.OwnNumbers {
		return from, s.refuse("is a Galera node that numbers transactions its own way, and the position %s is from another node's binlog, or from before a state transfer; "+
			"set mysql.address to that node, or %s. So that the relay can change nodes, %s", from, binlog.StartAfresh, GaleraRemedy)
	}
	if err := s.awaitCluster(c); err != nil {
		return from, err
	}
	seen, err := s.findSample(ctx, c, from)
	switch {
	case err != nil:
		return from, err
	case seen.found() && !seen.Matches(from.Last):
		if err := s.checkExecuted(c, from); err != nil && !changesNode {
			return from, err // the plainer cause: another server has used the number
		}
		return from, s.refuse("is a different source: its transaction %s is not the one that was sent under that GTID, "+
			"as after a reset or a restored backup, or on a Galera node without wsrep_gtid_mode; set mysql.address to the right server, or %s", seen.gtid, binlog.StartAfresh)
	case seen.found() && changesNode && s.galera.separatesLocal:
		// The cluster's transactions have one order on all nodes. Each node's local writes are its own.
		return s.pointAfter(c, seen)
	case !seen.found() && !changesNode && from.Server == s.identity:
		if err := s.checkContinuous(c, from, file); err != nil {
			return from, err
		}
	}
	from.Last.Place = seen.Place
	return binlog.Point{Server: s.identity, Node: s.node, GTIDs: from.GTIDs, Complete: true, Last: from.Last}, s.checkExecuted(c, from)
}

// checkContinuous judges a server that has the point's identity, but neither its file nor
// its sample. If it is the same server, all that came before the point went with that file.
func (s *Server) checkContinuous(c session, from binlog.Point, file fileState) error {
	// MariaDB's server_id proves little: most servers have the default.
	if file == fileOther || s.Dialect.MariaDB && s.isOtherNode(from) {
		return s.lacksPosition(from)
	}
	if file == fileUnasked {
		return nil
	}
	purged, err := s.purgedSet(c)
	if err != nil {
		return err
	}
	sent, err := s.parseSet(from.GTIDs)
	if err == nil && !purged.Contain(sent) {
		return s.lacksPosition(from)
	}
	return err
}

func (s *Server) checkExecuted(c session, from binlog.Point) error {
	lacking, related, err := s.lacks(c, from.GTIDs)
	switch {
	case err != nil || lacking == "":
		return err
	case from.Server != s.identity && !related:
		return s.refuse("is a different source: %s shares no transactions with %s, which this pipeline reads; "+
			"set mysql.address to that server or its successor, or give this pipeline another name", s.identity, from.Server)
	}
	return s.refuse("lacks transactions that were already sent (%s); promote a server that has them, or %s", lacking, binlog.StartAfresh)
}

func (s *Server) lacksPosition(from binlog.Point) error {
	return s.refuse("lacks the position %s: it is a different source, or its binlog was reset or cut short; "+
		"set mysql.address to the right server, or %s", from, binlog.StartAfresh)
}

// lineageError says that a server which takes writes has another history than the pipeline.
type lineageError struct{ error }

// refuse is final for a primary. A replica may yet catch up, or the primary come back.
func (s *Server) refuse(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	if s.readOnly {
		return unfitError{fmt.Errorf("the read-only MySQL at mysql.address %s %w", s.Address, cause)}
	}
	return fault.Permanentf("MySQL at mysql.address %s %w", s.Address, lineageError{cause})
}
