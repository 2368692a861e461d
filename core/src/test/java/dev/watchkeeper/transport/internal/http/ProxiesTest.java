package dev.watchkeeper.transport.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.net.URI;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProxiesTest {
    @ParameterizedTest
    @CsvSource({
        "example.com,example.com,true",
        "example.com,api.example.com,true",
        "example.com,badexample.com,false",
        ".example.com,example.com,false",
        ".example.com,api.example.com,true",
        "*.example.com,api.example.com,true",
        "' EXAMPLE.com ',Api.Example.com,true",
        "example.com:443,example.com,true",
        "example.com:443,example.com:6443,false",
        "192.0.2.0/25,192.0.2.127,true",
        "192.0.2.0/25,192.0.2.128,false",
        "192.0.2.1,192.0.2.1:6443,true",
        "2.1,192.0.2.1,false",
        "2001:db8::/32,[2001:db8::1],true",
        "2001:db8:0::1,[2001:db8::1]:6443,true",
        "[2001:db8::1]:443,[2001:db8::1]:6443,false",
        "192.0.2.0/24,example.com,false",
        "300.1.1.1/8,192.0.2.1,false",
        "*,example.com,true",
        "'',example.com,false"
    })
    void noProxyHasAllOfGosForms(String entry, String server, boolean exempt) {
        assertThat(Proxies.exempts(entry, URI.create("https://" + server))).isEqualTo(exempt);
    }

    @ParameterizedTest
    @CsvSource({
        "proxy.example,80",
        "HTTP://proxy.example,80",
        "https://proxy.example/,443",
        "socks5://proxy.example,1080",
        "proxy.example:3128,3128"
    })
    void aProxyWithoutAPortHasItsSchemes(String proxy, int port) throws IOException {
        Config config = Config.empty();
        config.setHttpsProxy(proxy);
        assertThat(Proxies.port(Proxies.choose(config, URI.create("https://example.com"))))
                .isEqualTo(port);
    }
}
