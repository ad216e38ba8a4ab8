package gradefleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs the assignment's test classes on JUnit 5 or 6, and reports each case as it begins and ends.
 *
 * <p>The arguments are the folder of the runner and the names of those classes. events.rs describes
 * the file {@code plan} and the events. This is compiled for each submission, so it does without
 * lambdas and streams, which are slow to compile and to start.
 */
public final class RunJunit implements TestExecutionListener, PostDiscoveryFilter {
    private static final int MAX_DETAILS = 2000;
    static final String TIMEOUT = "junit.jupiter.execution.timeout.";
    private static final String FIND_EXTENSIONS = "junit.jupiter.extensions.autodetection.enabled";
    /** This event is made in advance, because a full heap leaves no room to make it. */
    private static final byte[] OUT_OF_MEMORY =
            "{\"event\":\"cause\",\"cause\":\"memory\"}\n".getBytes(UTF_8);

    private static OutputStream events;
    static long caseMs;
    static long stepMs;
    static Set<String> settled;
    static boolean hasTimeouts;
    /** False for a JUnit before 5.8, with which {@code JunitClock} does not compile. */
    private static boolean hasClock;
    private TestPlan plan;

    private RunJunit() {}

    public static void main(String[] arguments) throws IOException {
        Path folder = Paths.get(arguments[0]);
        List<String> lines = Files.readAllLines(folder.resolve("plan"));
        caseMs = Long.parseLong(lines.get(0));
        stepMs = Long.parseLong(lines.get(1));
        settled = new HashSet<>(lines.subList(2, lines.size()));
        events = new FileOutputStream("/dev/fd/3");
        String[] classes = Arrays.copyOfRange(arguments, 1, arguments.length);
        for (int index = 0; index < classes.length; index++) {
            classes[index] = Pattern.quote(classes[index]) + "(\\$.*)?";
        }

        RunJunit runner = new RunJunit();
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        Set<Path> roots = Collections.singleton(folder.resolve("classes"));
        request.selectors(DiscoverySelectors.selectClasspathRoots(roots))
                .filters(ClassNameFilter.includeClassNamePatterns(classes), runner)
                .configurationParameter("junit.jupiter.execution.parallel.enabled", "false");
        hasClock = RunJunit.class.getResource("JunitClock.class") != null;
        if (hasClock) {
            String mode = TIMEOUT + "mode";
            String stated = request.build().getConfigurationParameters().get(mode).orElse("");
            hasTimeouts = !stated.trim().equalsIgnoreCase("disabled");
            request.configurationParameter(mode, "disabled")
                    .configurationParameter(FIND_EXTENSIONS, "true");
        }
        Launcher launcher = LauncherFactory.create();
        Runtime runtime = Runtime.getRuntime();
        try {
            launcher.execute(request.build(), runner);
            send("done", "");
        } catch (OutOfMemoryError error) {
            events.write(OUT_OF_MEMORY);
        }
        // A thread that the tested code left running must not keep the run going.
        runtime.halt(0);
    }

    @Override
    public FilterResult apply(TestDescriptor test) {
        for (TestDescriptor it = test; it != null; it = it.getParent().orElse(null)) {
            if (settled.contains(it.getUniqueId().toString())) {
                return FilterResult.excluded("It has a result.");
            }
        }
        return FilterResult.included("It has no result yet.");
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        send("ready", "");
        plan = started;
        for (TestIdentifier root : plan.getRoots()) {
            dynamicTestRegistered(root);
        }
    }

    /** Announces a test and those in it, under the names that JUnit's XML report gives them. */
    @Override
    public void dynamicTestRegistered(TestIdentifier test) {
        String className = "";
        TestIdentifier root = test;
        for (TestIdentifier it = test; it != null; it = plan.getParent(it).orElse(null)) {
            TestSource source = it.getSource().orElse(null);
            if (className.isEmpty() && source instanceof ClassSource) {
                className = ((ClassSource) source).getClassName();
            }
            root = it;
        }
        TestIdentifier parent = plan.getParent(test).orElse(null);
        boolean isCase = test.isTest() || test.getSource().orElse(null) instanceof MethodSource;
        send("found", field("id", test.getUniqueId())
                + field("parent", parent == null ? "" : parent.getUniqueId())
                + field("kind", isCase ? "case" : "suite")
                + field("class", className)
                + field("name", isCase ? test.getLegacyReportingName() : "")
                + ",\"suites\":[" + quoted(root.getDisplayName()) + "]");
        for (TestIdentifier child : plan.getChildren(test)) {
            dynamicTestRegistered(child);
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (!settled.contains(test.getUniqueId())) {
            send("begin", field("id", test.getUniqueId()));
        }
        startClock(test.isTest() && !hasClock ? caseMs : stepMs);
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        end(test, "skipped", reason == null ? "" : reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable error = result.getThrowable().orElse(null);
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            end(test, "failed", error == null ? "" : detailsOf(error));
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            end(test, "skipped", String.valueOf(error));
        } else {
            end(test, "passed", "");
        }
    }

    private static void end(TestIdentifier test, String status, String details) {
        if (!settled.contains(test.getUniqueId())) {
            send("end", field("id", test.getUniqueId())
                    + field("status", status)
                    + field("details", details));
        }
    }

    private static String detailsOf(Throwable error) {
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        if (trace.toString().contains("Caused by: java.lang.OutOfMemoryError")) {
            write(OUT_OF_MEMORY);
        }
        String foreignFrame = "\n\tat (org\\.junit\\.|java\\.base/|gradefleet\\.).*";
        String text = trace.toString().replaceAll(foreignFrame, "");
        int half = MAX_DETAILS / 2;
        return text.length() <= MAX_DETAILS
                ? text
                : text.substring(0, half) + "\n...\n" + text.substring(text.length() - half);
    }

    static void startClock(long milliseconds) {
        write(((char) 0x1e + Long.toString(milliseconds) + "\n").getBytes(UTF_8));
    }

    static void send(String event, String fields) {
        write(("{\"event\":" + quoted(event) + fields + "}\n").getBytes(UTF_8));
    }

    private static void write(byte[] line) {
        try {
            events.write(line);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static String field(String name, String value) {
        return "," + quoted(name) + ":" + quoted(value);
    }

    private static String quoted(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                json.append("\\u").append(Integer.toHexString(0x10000 + letter).substring(1));
            } else {
                json.append(letter);
            }
        }
        return json.append('"').toString();
    }
}
