// The language: a program's own classes, ARC and blocks.
#include "harness.h"

#import <objc/runtime.h>

static int deallocated;

@protocol Named <NSObject>
- (NSString *)name;
@end

@interface Shape : NSObject <Named>
@property(copy) NSString *name;
@property(weak) Shape *parent;
@property MTLSize extent;
@property(nonatomic) double scale;
@end

@implementation Shape
static int initializations;
+ (void)initialize {
    initializations += self == Shape.class;
}
- (double)area {
    return _extent.width * _extent.height * _scale;
}
- (void)dealloc {
    deallocated++;
}
@end

@interface Box : Shape {
    char _tag;
    id _content;
}
@end

@implementation Box
- (instancetype)initWith:(id)content {
    if ((self = [super init])) _content = content, _tag = 'b';
    return self;
}
- (double)area {
    return 6 * [super area] + (_tag == 'b');
}
- (MTLSize)extent {
    MTLSize extent = [super extent];
    return MTLSizeMake(extent.width, extent.height, 9);
}
@end

@interface NSString (Shouting)
- (NSString *)shouted;
@end

@implementation NSString (Shouting)
- (NSString *)shouted {
    return [self.uppercaseString stringByAppendingString:@"!"];
}
@end

TEST(classes_inherit_and_call_super) {
    Box *box = [[Box alloc] initWith:@"content"];
    box.extent = MTLSizeMake(2, 3, 4);
    box.scale = 0.5;
    CHECK(box.area == 19 && box.extent.depth == 9 && initializations == 1);
    CHECK([box isKindOfClass:Shape.class] && ![box isMemberOfClass:Shape.class]);
    CHECK([box conformsToProtocol:@protocol(Named)] && ![box conformsToProtocol:@protocol(NSCopying)]);
    CHECK([box respondsToSelector:@selector(area)] && ![box respondsToSelector:@selector(commit)]);
    CHECK(NSClassFromString(@"Box") == Box.class && !NSClassFromString(@"Sphere"));
}

TEST(a_message_to_nil_gives_zero) {
    Shape *nothing = nil;
    CHECK(nothing.area == 0 && nothing.extent.depth == 0 && nothing.name == nil);
}

TEST(a_category_extends_our_classes) {
    CHECK_EQUAL(@"go".shouted, @"GO!");
    CHECK_EQUAL(([NSString stringWithFormat:@"a%d", 1].shouted), @"A1!");
}

TEST(arc_frees_an_object_and_what_it_holds) {
    size_t before = anymetal_live_objects();
    deallocated = 0;
    Shape *child = [Shape new];
    @autoreleasepool {
        Box *box = [[Box alloc] initWith:[Shape new]];
        box.name = [NSMutableString stringWithString:@"box"];
        objc_setAssociatedObject(box, &deallocated, [Shape new], OBJC_ASSOCIATION_RETAIN);
        child.parent = box;
        CHECK(child.parent == box && deallocated == 0);
    }
    CHECK(deallocated == 3 && child.parent == nil);
    child = nil;
    CHECK(anymetal_live_objects() == before);
}

TEST(a_weak_reference_is_whole_or_nil_while_another_thread_releases) {
    for (int round = 0; round < 200; round++) {
        __block Shape *strong = [Shape new];
        strong.scale = 7;
        __weak Shape *weak = strong;
        dispatch_async(dispatch_get_global_queue(0, 0), ^{ strong = nil; });
        for (BOOL is_alive = YES; is_alive; sched_yield()) {
            Shape *seen = weak;
            is_alive = seen != nil;
            CHECK(!seen || seen.scale == 7);
        }
    }
}

static int (^counter(Shape *captured))(void) {
    __block int count = captured.scale;
    return ^{ return captured ? ++count : 0; };
}

TEST(a_block_outlives_its_frame) {
    deallocated = 0;
    @autoreleasepool {
        Shape *shape = [Shape new];
        shape.scale = 40;
        int (^next)(void) = counter(shape);
        NSArray *holder = @[ next ];
        next();
        CHECK(((int (^)(void))holder[0])() == 42);
    }
    CHECK(deallocated == 1);
}

static double constant_area(id self, SEL selector) { return 5; }

TEST(a_class_is_made_at_run_time) {
    Class made = objc_allocateClassPair(Shape.class, "Made", 0);
    CHECK(class_addMethod(made, @selector(area), (IMP)constant_area, "d@:"));
    objc_registerClassPair(made);
    CHECK([(Shape *)[NSClassFromString(@"Made") new] area] == 5);
}

TEST(synchronized_excludes_and_nests) {
    NSObject *lock = [NSObject new];
    __block long total = 0;
    dispatch_apply(2000, DISPATCH_APPLY_AUTO, ^(size_t i) {
        @synchronized(lock) { @synchronized(lock) { total += i; } }
    });
    CHECK(total == 1999 * 1000);
}
