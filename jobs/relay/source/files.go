package source

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"binrelay/jobs/relay/binlog"
)

// files are the ends of the binlog files that a server has, oldest first.
type files []binlog.Place

func (c session) files() (files, error) { return c.places("SHOW BINARY LOGS") }

func (s *Server) listFiles(ctx context.Context) (listed files, err error) {
	err = s.withSession(ctx, func(c session) error {
		listed, err = c.files()
		return err
	})
	return listed, err
}

func (f files) find(name string) (end binlog.Place, found bool) {
	i := slices.IndexFunc(f, func(file binlog.Place) bool { return file.File == name })
	if i < 0 {
		return binlog.Place{}, false
	}
	return f[i], true
}

// End returns the server and the place at which the next transaction will be written.
func (s *Server) End(ctx context.Context) (point binlog.Point, err error) {
	err = s.withSession(ctx, func(c session) error {
		point.Place, err = s.end(c)
		return err
	})
	point.Server, point.Node = s.identity, s.node
	return point, err
}

// end is where the next transaction will be written. The last file's size
// would not do: with encryption it counts a header that offsets leave out.
func (s *Server) end(c session) (binlog.Place, error) {
	const renamed = 80200
	query := "SHOW MASTER STATUS"
	if !s.Dialect.MariaDB && s.Dialect.Version >= renamed {
		query = "SHOW BINARY LOG STATUS"
	}
	places, err := c.places(query)
	if err != nil {
		return binlog.Place{}, err
	}
	return places[0], nil
}

func (c session) places(query string) ([]binlog.Place, error) {
	rows, err := c.Query(query)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it lists no binlog file")
	}
	places := make([]binlog.Place, len(rows))
	for i, row := range rows {
		places[i].File = row[0]
		if places[i].Offset, err = strconv.ParseUint(row[1], 10, 64); err != nil {
			return nil, err
		}
	}
	return places, nil
}

// startOf returns the point at the head of a file. Streaming from it learns its GTIDs.
func (s *Server) startOf(file string) binlog.Point {
	return binlog.Point{Server: s.identity, Node: s.node, Place: binlog.Place{File: file, Offset: binlog.FirstOffset}}
}

// born returns when a file was begun.
func (s *Server) born(ctx context.Context, file string) (born uint32, err error) {
	err = s.Stream(ctx, s.startOf(file), func(step *binlog.Step) error {
		born = step.After.Born
		return ErrEnough
	})
	return born, err
}
