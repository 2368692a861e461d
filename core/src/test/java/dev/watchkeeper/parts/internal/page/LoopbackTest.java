package dev.watchkeeper.parts.internal.page;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import org.junit.jupiter.api.Test;

class StatusServerTest {
    @Test
    void thePageIsForLoopbackUnlessOpenedUp() throws IOException {
        InetAddress elsewhere = InetAddress.getByAddress(new byte[] {(byte) 192, 0, 2, 1});
        assertThat(StatusServer.mayLook(false, InetAddress.getLoopbackAddress(), "localhost:8080"))
                .isTrue();
        assertThat(StatusServer.mayLook(false, InetAddress.getLoopbackAddress(), "localhost.example.com"))
                .isFalse();
        assertThat(StatusServer.mayLook(false, elsewhere, "localhost:8080")).isFalse();
        assertThat(StatusServer.mayLook(true, elsewhere, "operator.example.com"))
                .isTrue();
    }
}
