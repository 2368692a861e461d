package dev.watchkeeper.transport.internal.http;

import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Addresses to listen on, as people type them. */
public final class Addresses {
    private static final Pattern HOST_AND_PORT = Pattern.compile("\\[?(.*?)]?:(\\d{1,5})");

    private Addresses() {}

    /** Without a host, every address is meant. */
    public static InetSocketAddress parse(String typed) {
        Matcher parts = HOST_AND_PORT.matcher(typed);
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
            throw new IllegalArgumentException("it takes HOST:PORT, such as 127.0.0.1:8080");
        }
        return new InetSocketAddress(
                parts.group(1).isEmpty() ? "0.0.0.0" : parts.group(1), Integer.parseInt(parts.group(2)));
    }

    public static String url(InetSocketAddress bound) {
        String host = bound.getHostString();
        return "http://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + bound.getPort();
    }
}
