package source

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"binrelay/jobs/relay/binlog"
	"binrelay/shared/database"
)

// askForDump turns a session into a replica's. From then on the server sends only events.
func (s *Server) askForDump(conn *database.Conn, from binlog.Point) error {
	heartbeat := min(time.Second, time.Duration(s.settings.Timeout)/4)
	// NONE says that we understand checksums; each file still comes with its own.
	// A replica without a uuid makes MySQL answer everybody's SHOW REPLICAS with a malformed row.
	_, err := conn.Execute(fmt.Sprintf(`SET @mariadb_slave_capability = 4,
		@master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
		@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d,
		@slave_uuid = '%[2]s', @replica_uuid = '%[2]s'`, heartbeat.Nanoseconds(), uuid.New()))
	if err != nil {
		return err
	}
	// Random, because the server ends an older dump with the same id.
	replica := 1<<31 + rand.Uint32N(1<<31-1)
	if err := register(conn, replica); err != nil {
		return err
	}
	// File and offset where we can: by GTIDs, MySQL would pass over anonymous transactions.
	if from.File != "" && (!s.Dialect.MariaDB || from.GTIDs == "") {
		return s.dumpFromPlace(conn, replica, binlog.DumpFrom(from.Place))
	}
	set, err := mysql.ParseGTIDSet(s.flavor(), from.GTIDs)
	if err != nil {
		return err
	}
	if !s.Dialect.MariaDB {
		return dumpAfterGTIDs(conn, replica, set.Encode())
	}
	if _, err := conn.Execute(fmt.Sprintf("SET @slave_connect_state = '%s', @slave_gtid_strict_mode = 1", set)); err != nil {
		return err
	}
	return s.dumpFromPlace(conn, replica, binlog.Place{})
}

func (s *Server) flavor() string {
	if s.Dialect.MariaDB {
		return mysql.MariaDBFlavor
	}
	return mysql.MySQLFlavor
}

// register lists this machine in SHOW REPLICAS.
func register(conn *database.Conn, replica uint32) error {
	const longestHost, unusedFields = 60, 1 + 1 + 2 + 4 + 4 // user, password, port, rank and source id
	host, _ := os.Hostname()                                // only a courtesy
	host = host[:min(len(host), longestHost)]
	arguments := append(append(binary.LittleEndian.AppendUint32(nil, replica), byte(len(host))), host...)
	if err := send(conn, mysql.COM_REGISTER_SLAVE, append(arguments, make([]byte, unusedFields)...)); err != nil {
		return err
	}
	_, err := conn.ReadOKPacket()
	return err
}

const noFlags = 0

func (s *Server) dumpFromPlace(conn *database.Conn, replica uint32, place binlog.Place) error {
	const sendAnnotations, withoutOffsets = 2, 11_04_00
	flags := uint16(noFlags)
	if s.Dialect.MariaDB && s.Dialect.Version >= withoutOffsets {
		flags = sendAnnotations // only for their sizes, from which the cursor counts the offsets of row events
	}
	arguments := binary.LittleEndian.AppendUint32(nil, uint32(max(place.Offset, binlog.FirstOffset)))
	arguments = binary.LittleEndian.AppendUint16(arguments, flags)
	arguments = binary.LittleEndian.AppendUint32(arguments, replica)
	return send(conn, mysql.COM_BINLOG_DUMP, append(arguments, place.File...))
}

func dumpAfterGTIDs(conn *database.Conn, replica uint32, set []byte) error {
	const noFileName = 0
	arguments := binary.LittleEndian.AppendUint16(nil, noFlags)
	arguments = binary.LittleEndian.AppendUint32(arguments, replica)
	arguments = binary.LittleEndian.AppendUint32(arguments, noFileName)
	arguments = binary.LittleEndian.AppendUint64(arguments, binlog.FirstOffset)
	arguments = binary.LittleEndian.AppendUint32(arguments, uint32(len(set)))
	return send(conn, mysql.COM_BINLOG_DUMP_GTID, append(arguments, set...))
}

func send(conn *database.Conn, command byte, arguments []byte) error {
	conn.ResetSequence()
	return conn.WritePacket(append(append(make([]byte, packetHeader), command), arguments...))
}
