package dev.watchkeeper.transport;

import java.time.Duration;

/** The server does not serve a kind: its CRD is not installed, or its version is gone. */
public final class KindNotServedException extends ApiException {
    private static final long serialVersionUID = 1L;

    public KindNotServedException(String kind) {
        super(
                404,
                "NotServed",
                "the server does not serve " + kind + ": its CRD is not installed, or that version is gone",
                Duration.ZERO);
    }
}
