package dev.watchkeeper.transport.internal.http;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Chooses the proxy for a server, by the rules of Go's HTTP client. It looks up no name. */
final class Proxies {
    private static final Map<String, Integer> PORTS = Map.of("http", 80, "https", 443, "socks5", 1080, "socks5h", 1080);
    private static final Pattern WITH_PORT = Pattern.compile("(?:\\[(.*)]|([^:]*)):(\\d+)");
    private static final Pattern ADDRESS =
            Pattern.compile("((25[0-5]|2[0-4]\\d|1?\\d?\\d)(\\.(?=\\d)|$)){4}|[0-9a-f]*:[0-9a-f:.]*");

    private Proxies() {}

    static int port(URI uri) {
        return uri.getPort() > 0 ? uri.getPort() : PORTS.getOrDefault(uri.getScheme(), 443);
    }

    static @Nullable URI choose(Config config, URI server) throws IOException {
        String proxy = server.getScheme().equals("https") ? config.getHttpsProxy() : config.getHttpProxy();
        if (proxy == null
                || proxy.isBlank()
                || Arrays.stream(requireNonNullElse(config.getNoProxy(), new String[0]))
                        .anyMatch(entry -> exempts(entry, server))) {
            return null;
        }
        try {
            String[] parts =
                    (proxy.contains("://") ? proxy : "http://" + proxy).strip().split("://", 2);
            // The user's part ends at the last @.
            URI uri = new URI(parts[0].toLowerCase(Locale.ROOT) + "://" + parts[1].replaceAll("@(?=[^/]*@)", "%40"))
                    .parseServerAuthority();
            if (!PORTS.containsKey(uri.getScheme()) || uri.getHost() == null) {
                throw new IOException("the proxy must be an http://, https:// or socks5:// URL");
            }
            return uri;
        } catch (URISyntaxException e) {
            // Its message would quote the proxy's password.
            throw new IOException("the proxy's address is not a URL");
        }
    }

    /**
     * Whether an entry of NO_PROXY covers a server: a star, an address, a range, a domain with its subdomains, or after
     * a dot the subdomains alone. An address or a domain may name a port.
     */
    static boolean exempts(String typed, URI server) {
        String entry = typed.strip().toLowerCase(Locale.ROOT);
        String host = server.getHost().toLowerCase(Locale.ROOT).replaceAll("[\\[\\]]", "");
        byte[] address = address(host);
        if (entry.matches(".+/\\d{1,3}")) {
            int slash = entry.lastIndexOf('/');
            return inRange(address, address(entry.substring(0, slash)), Integer.parseInt(entry.substring(slash + 1)));
        }
        Matcher withPort = WITH_PORT.matcher(entry);
        if (withPort.matches()) {
            if (!withPort.group(3).equals(Integer.toString(port(server)))) {
                return false;
            }
            entry = requireNonNullElse(withPort.group(1), withPort.group(2));
        }
        if (entry.equals("*") || address.length > 0) {
            return entry.equals("*") || Arrays.equals(address, address(entry.replaceAll("[\\[\\]]", "")));
        }
        String domain = entry.startsWith("*.") ? entry.substring(1) : entry;
        return domain.startsWith(".")
                ? host.endsWith(domain)
                : !domain.isEmpty() && (host.equals(domain) || host.endsWith("." + domain));
    }

    private static boolean inRange(byte[] address, byte[] network, int bits) {
        return address.length > 0
                && address.length == network.length
                && bits <= 8 * address.length
                && new BigInteger(1, address).xor(new BigInteger(1, network)).bitLength() <= 8 * address.length - bits;
    }

    /** Empty unless the text is an IP address. */
    private static byte[] address(String text) {
        try {
            return ADDRESS.matcher(text).matches()
                    ? InetAddress.getByName(text.contains(":") ? "[" + text + "]" : text)
                            .getAddress()
                    : new byte[0];
        } catch (UnknownHostException malformed) {
            return new byte[0];
        }
    }
}
