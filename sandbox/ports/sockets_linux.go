package ports

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Listeners asks the kernel for the TCP listeners of the network that a NETLINK_SOCK_DIAG socket was made in.
// Unlike /proc/net/tcp, that does not walk every connection on the machine.
func Listeners(diag int, buffer []byte) (found []netip.AddrPort, err error) {
	const requestSize, listenState, portAt, addressAt = unix.NLMSG_HDRLEN + 56, 10, 4, 8
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, requestSize)
		binary.NativeEndian.PutUint32(request, requestSize)
		binary.NativeEndian.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
		binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
		request[unix.NLMSG_HDRLEN], request[unix.NLMSG_HDRLEN+1] = family, unix.IPPROTO_TCP
		binary.NativeEndian.PutUint32(request[unix.NLMSG_HDRLEN+4:], 1<<listenState)
		if _, err := unix.Write(diag, request); err != nil {
			return nil, err
		}
		for done := false; !done; {
			n, err := unix.Read(diag, buffer)
			if errors.Is(err, unix.EINTR) {
				continue
			} else if err != nil {
				return nil, err
			}
			messages, err := syscall.ParseNetlinkMessage(buffer[:n])
			if err != nil {
				return nil, err
			}
			for _, m := range messages {
				if done = m.Header.Type != unix.SOCK_DIAG_BY_FAMILY; done || len(m.Data) < addressAt+16 {
					break
				}
				addr := netip.AddrFrom16([16]byte(m.Data[addressAt:]))
				if family == unix.AF_INET {
					addr = netip.AddrFrom4([4]byte(m.Data[addressAt:]))
				}
				found = append(found, netip.AddrPortFrom(addr, binary.BigEndian.Uint16(m.Data[portAt:])))
			}
		}
	}
	return found, nil
}

// Connect connects a TCP socket that was made elsewhere, and takes it over.
func Connect(ctx context.Context, socket *os.File, to netip.AddrPort) (*net.TCPConn, error) {
	defer socket.Close()
	target := unix.Sockaddr(&unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
	if to.Addr().Is4() {
		target = &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	// On loopback only a full backlog makes it wait.
	patience := unix.NsecToTimeval(int64(5 * time.Second))
	err := unix.SetsockoptTimeval(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_SNDTIMEO, &patience)
	for err = cmp.Or(err, error(unix.EINTR)); errors.Is(err, unix.EINTR) && ctx.Err() == nil; {
		err = unix.Connect(int(socket.Fd()), target)
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		return nil, err
	}
	conn, err := net.FileConn(socket)
	server, _ := conn.(*net.TCPConn)
	return server, err
}
