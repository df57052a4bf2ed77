#pragma once

#include <Foundation/NSString.h>

@interface NSScanner : NSObject
+ (instancetype)scannerWithString:(NSString *)string;
- (instancetype)initWithString:(NSString *)string;
@property(copy) NSCharacterSet *charactersToBeSkipped;
@property(readonly, getter=isAtEnd) BOOL atEnd;
- (BOOL)scanString:(NSString *)expected intoString:(NSString **)result;
- (BOOL)scanUpToString:(NSString *)stop intoString:(NSString **)result;
@end
