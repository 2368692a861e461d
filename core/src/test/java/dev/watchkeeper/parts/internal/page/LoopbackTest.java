package dev.watchkeeper.parts.internal.page;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoopbackTest {
    @ParameterizedTest
    @CsvSource({
        "127.0.0.1,127.0.0.1,localhost:8080,Accept,true",
        "::1,::1,[::1]:8080,Accept,true",
        "127.0.0.1,127.0.0.1,localhost.example.com,Accept,false",
        "192.0.2.1,192.0.2.2,localhost:8080,Accept,false",
        "127.0.0.6,192.0.2.2,localhost:8080,Accept,false",
        "127.0.0.1,127.0.0.1,localhost:8080,X-Forwarded-Proto,false",
        "127.0.0.1,127.0.0.1,localhost:8080,l5d-client-id,false"
    })
    void aSidecarDoesNotPassForThisMachine(String from, String to, String host, String header, boolean local)
            throws IOException {
        assertThat(Loopback.isOrigin(
                        InetAddress.getByName(from),
                        InetAddress.getByName(to),
                        Map.of("Host", host, header, "any")::get))
                .isEqualTo(local);
    }
}
