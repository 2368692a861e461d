package dev.watchkeeper.parts.internal.page;

import dev.watchkeeper.parts.internal.http.Exchange;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells a request of this machine, or of a port-forward, from one that something here has passed on. */
public final class Loopback {
    /** A web page could otherwise reach a forwarded port by pointing its own name at loopback. */
    private static final Pattern LOCAL_HOST =
            Pattern.compile("(?i)(localhost|127(\\.\\d+){3}|\\[::1]|0\\.0\\.0\\.0)(:\\d+)?");

    /** What Envoy, Linkerd and reverse proxies add. Some of them connect to 127.0.0.1. */
    private static final List<String> OF_PROXIES = List.of(
            "Forwarded",
            "Via",
            "X-Forwarded-For",
            "X-Forwarded-Proto",
            "X-Forwarded-Client-Cert",
            "X-Request-Id",
            "l5d-client-id",
            "l5d-dst-canonical");

    private Loopback() {}

    public static boolean isOriginOf(Exchange exchange) {
        return isOrigin(exchange.from(), exchange.to(), exchange::header);
    }

    /** Istio's sidecar passes on anyone's request from 127.0.0.6, but to the Pod's own address. */
    static boolean isOrigin(InetAddress from, InetAddress to, Function<String, @Nullable String> header) {
        String host = header.apply("Host");
        return from.isLoopbackAddress()
                && to.isLoopbackAddress()
                && host != null
                && LOCAL_HOST.matcher(host).matches()
                && OF_PROXIES.stream().allMatch(name -> header.apply(name) == null);
    }
}
