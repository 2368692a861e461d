package dev.watchkeeper.runtime.internal;

import java.util.Arrays;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** Makes other people's text safe to put in a log line, a header or a terminal. */
public final class Text {
    private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]+");

    private static final Pattern LIBRARY = Pattern.compile(
            "(javax?|jdk|sun|kotlin|io\\.fabric8|tools\\.jackson|dev\\.watchkeeper(\\.\\w+)*\\.internal)\\.");

    private Text() {}

    /** A long text loses its middle: an error names its subject first, and its reason last. */
    public static String line(String text, int maxLength) {
        return CONTROL.matcher(shorten(text, maxLength)).replaceAll(" ");
    }

    public static String shorten(String text, int maxLength) {
        if (text.length() <= maxLength) {
            return text;
        }
        int headEnd = maxLength * 2 / 3;
        int tailStart = text.length() - (maxLength - headEnd);
        return text.substring(0, startOfCharacter(text, headEnd)) + "..."
                + text.substring(startOfCharacter(text, tailStart));
    }

    private static int startOfCharacter(String text, int index) {
        return index > 0 && index < text.length() && Character.isLowSurrogate(text.charAt(index)) ? index - 1 : index;
    }

    /** Its message without passwords. Without a message, its class and its place in the user's code. */
    public static String of(Throwable failure) {
        // What a form leaves of a Secret's value could not be recognised later.
        return describe(
                failure,
                text -> Passwords.in(text).isEmpty()
                        ? text
                        : SecretValues.current().hideIn(text));
    }

    /** The same without the values of some Secrets. */
    public static String of(Throwable failure, SecretValues secrets) {
        return describe(failure, secrets::hideIn);
    }

    private static String describe(Throwable failure, UnaryOperator<String> hide) {
        String message = failure.getMessage();
        return line(
                message != null && !message.isBlank()
                        ? hide.apply(message)
                        : failure.getClass().getName()
                                + Arrays.stream(failure.getStackTrace())
                                        .filter(frame -> !LIBRARY.matcher(frame.getClassName())
                                                .lookingAt())
                                        .findFirst()
                                        .map(frame -> " at " + frame.getClassName() + "." + frame.getMethodName() + "("
                                                + frame.getFileName() + ":" + frame.getLineNumber() + ")")
                                        .orElse(""),
                1000);
    }
}
