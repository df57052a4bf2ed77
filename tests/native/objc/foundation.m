#include "harness.h"

TEST(formats_follow_printf) {
    NSString *text = [NSString stringWithFormat:@"%@|%5d|%-4s|%.2f|%lu|%#x|%c|%*d|100%%|%@|%g %g %g %g %g %g %g %g %g",
        @"é", -42, "ab", 3.14159, ULONG_MAX, 255, 'z', 3, 7, nil, 1., 2., 3., 4., 5., 6., 7., 8., 9.5];
    CHECK_EQUAL(text, @"é|  -42|ab  |3.14|18446744073709551615|0xff|z|  7|100%|(null)|1 2 3 4 5 6 7 8 9.5");
}

TEST(strings_count_utf16_units) {
    NSString *text = @"a😀é.metal";
    CHECK(text.length == 10 && [text characterAtIndex:3] == 0xE9 && strlen(text.UTF8String) == 13);
    CHECK([text rangeOfString:@".m"].location == 4 && [text rangeOfString:@"x"].location == NSNotFound);
    CHECK_EQUAL([text substringWithRange:NSMakeRange(1, 3)], @"😀é");
    CHECK([NSString stringWithUTF8String:"\xff"] == nil);
    CHECK(@" 12x".intValue == 12 && @"2.5e1".doubleValue == 25);
}

TEST(a_copy_does_not_follow_its_mutable_original) {
    NSMutableString *text = [@"a" mutableCopy];
    NSMutableDictionary *table = [NSMutableDictionary dictionary];
    table[text] = [text copy];
    [text appendFormat:@"%d", 1];
    CHECK_EQUAL(text, @"a1");
    CHECK_EQUAL(table, @{@"a" : @"a"});
}

TEST(paths_are_taken_apart) {
    NSString *path = [@"/a b/" stringByAppendingPathComponent:@"k.metal"];
    CHECK_EQUAL((@[ path.lastPathComponent, path.pathExtension, path.stringByDeletingLastPathComponent ]),
                @[ @"k.metal", @"metal", @"/a b" ]);
    NSURL *url = [NSURL fileURLWithPath:path];
    CHECK_EQUAL(url.absoluteString, @"file:///a%20b/k.metal");
    CHECK_EQUAL([NSURL URLWithString:url.absoluteString].path, path);
}

TEST(collections_compare_by_value) {
    NSMutableArray *numbers = [@[ @3, @1.5, @YES ] mutableCopy];
    [numbers sortUsingSelector:@selector(compare:)];
    CHECK_EQUAL([numbers componentsJoinedByString:@" "], @"1 1.5 3");
    double total = 0;
    for (NSNumber *number in numbers) total += number.doubleValue;
    CHECK(total == 5.5 && [numbers indexOfObject:@3.0] == 2);
    CHECK([NSSet setWithObjects:@1, @1.0, @"1", nil].count == 2);
    NSMutableDictionary *table = [@{@"a" : @1, @2 : @"b"} mutableCopy];
    table[@"a"] = nil;
    for (id key in table) CHECK_EQUAL(table[key], @"b");
    CHECK(table.count == 1 && [@(ULLONG_MAX) compare:@(-1)] == NSOrderedDescending);
}

TEST(files_are_read_as_people_save_them) {
    NSError *error;
    CHECK([[NSData dataWithBytes:"\xEF\xBB\xBF" "é\r\n" length:7] writeToFile:@"a é.txt" atomically:YES]);
    CHECK_EQUAL([NSString stringWithContentsOfFile:@"a é.txt" encoding:NSUTF8StringEncoding error:&error], @"é\r\n");
    CHECK([NSFileManager.defaultManager removeItemAtPath:@"a é.txt" error:&error] && !error);
    CHECK(![NSString stringWithContentsOfFile:@"a é.txt" encoding:NSUTF8StringEncoding error:&error]);
    CHECK([error.localizedDescription containsString:@"a é.txt"]);
}

TEST(a_serial_queue_keeps_its_order) {
    dispatch_queue_t serial = dispatch_queue_create("serial", DISPATCH_QUEUE_SERIAL);
    __block int next = 0;
    for (int i = 0; i < 500; i++) dispatch_async(serial, ^{ CHECK(next++ == i); });
    dispatch_sync(serial, ^{ CHECK(next == 500); });
}

TEST(jobs_of_a_concurrent_queue_may_wait_for_each_other) {
    dispatch_queue_t concurrent = dispatch_queue_create("concurrent", DISPATCH_QUEUE_CONCURRENT);
    dispatch_group_t group = dispatch_group_create();
    dispatch_semaphore_t gate = dispatch_semaphore_create(0), done = dispatch_semaphore_create(0);
    __block _Atomic int passed = 0;
    for (int i = 0; i < 20; i++) {
        dispatch_group_async(group, concurrent, ^{ dispatch_semaphore_wait(gate, DISPATCH_TIME_FOREVER), passed++; });
    }
    CHECK(dispatch_group_wait(group, dispatch_time(DISPATCH_TIME_NOW, NSEC_PER_MSEC)) != 0);
    dispatch_group_notify(group, concurrent, ^{ dispatch_semaphore_signal(done); });
    dispatch_async(concurrent, ^{ for (int i = 0; i < 20; i++) dispatch_semaphore_signal(gate); });
    dispatch_barrier_sync(concurrent, ^{ CHECK(passed == 20); });
    CHECK(dispatch_semaphore_wait(done, DISPATCH_TIME_FOREVER) == 0);
}

TEST(once_runs_once) {
    static dispatch_once_t once;
    __block int runs = 0;
    dispatch_apply(50, DISPATCH_APPLY_AUTO, ^(size_t i) {
        dispatch_once(&once, ^{ usleep(1000), runs++; });
        CHECK(runs == 1);
    });
}
