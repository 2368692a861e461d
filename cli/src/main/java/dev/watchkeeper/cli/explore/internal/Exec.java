package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.parts.internal.page.Query;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.DeflaterOutputStream;
import org.apache.hc.core5.http.ClassicHttpRequest;

/**
 * Answers an exec into a Pod, over a WebSocket or SPDY. No container runs, so the command succeeds and prints nothing.
 */
final class Exec {
    private static final String PROTOCOL = "v4.channel.k8s.io";
    private static final byte[] SUCCESS = "\u0003{\"metadata\":{},\"status\":\"Success\"}".getBytes(UTF_8);
    private static final int SYN_STREAM = 0x80030001;
    private static final int SYN_REPLY = 0x80030002;
    private static final int FIN = 1 << 24;

    private Exec() {}

    static void succeed(ClassicHttpRequest http, Query query, Socket socket) throws IOException {
        socket.setSoTimeout(2000);
        var out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream()));
        String upgrade = HttpsFront.header(http, "Upgrade");
        out.writeBytes("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " + upgrade + "\r\n");
        if (upgrade.equalsIgnoreCase("websocket")) {
            webSocket(http, out);
        } else {
            spdy(query, new DataInputStream(socket.getInputStream()), out);
        }
        out.flush();
        // Closing first could reset the connection before the client has read its answer.
        socket.getInputStream().read(new byte[1 << 16]);
    }

    private static void webSocket(ClassicHttpRequest http, DataOutputStream out) throws IOException {
        try {
            byte[] accept = MessageDigest.getInstance("SHA-1")
                    .digest((HttpsFront.header(http, "Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")
                            .getBytes(UTF_8));
            out.writeBytes("Sec-WebSocket-Accept: " + Base64.getEncoder().encodeToString(accept)
                    + "\r\nSec-WebSocket-Protocol: "
                    + HttpsFront.header(http, "Sec-WebSocket-Protocol").replaceFirst(",.*", "") + "\r\n\r\n");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
        out.write(new byte[] {(byte) 0x82, (byte) SUCCESS.length});
        out.write(SUCCESS);
        // A close, with the code 1000.
        out.writeInt(0x880203e8);
    }

    /**
     * The client opens a stream for errors, and one for each that it has asked for. An empty one for errors is success.
     */
    private static void spdy(Query query, DataInputStream in, DataOutputStream out) throws IOException {
        out.writeBytes("X-Stream-Protocol-Version: " + PROTOCOL + "\r\n\r\n");
        out.flush();
        long streams = 1
                + Stream.of("stdin", "stdout", "stderr", "tty")
                        .filter(name -> query.text(name).matches("true|1"))
                        .count();
        var headers = new ByteArrayOutputStream();
        try (var deflating = new DeflaterOutputStream(headers, true)) {
            List<Integer> opened = new ArrayList<>();
            while (opened.size() < streams) {
                int type = in.readInt();
                byte[] frame = in.readNBytes(in.readInt() & (FIN - 1));
                if (type == SYN_STREAM) {
                    opened.add(ByteBuffer.wrap(frame).getInt());
                    deflating.write(new byte[4]);
                    deflating.flush();
                    out.writeInt(SYN_REPLY);
                    out.writeInt(4 + headers.size());
                    out.writeInt(opened.get(opened.size() - 1));
                    headers.writeTo(out);
                    headers.reset();
                    out.flush();
                }
            }
            for (int stream : opened) {
                out.writeInt(stream);
                out.writeInt(FIN);
            }
        }
    }
}
